
modelreason