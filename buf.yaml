version: v2
modules:
  - path: schema
lint:
  use: [STANDARD]
  except: [PACKAGE_DIRECTORY_MATCH]
