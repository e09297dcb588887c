$
modelpredecessor"reason(