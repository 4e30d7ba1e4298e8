<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="pi" guid="pi">
  <CoSimulation modelIdentifier="pi" canHandleVariableCommunicationStepSize="true"/>
  <ModelVariables>
    <ScalarVariable name="gain" valueReference="1" causality="parameter" variability="fixed"><Real start="2"/></ScalarVariable>
    <ScalarVariable name="reset" valueReference="2" causality="parameter" variability="fixed"><Real start="1"/></ScalarVariable>
    <ScalarVariable name="bias" valueReference="3" causality="parameter" variability="fixed"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="target" valueReference="4" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="measured" valueReference="5" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="command" valueReference="6" causality="output"><Real/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="6"/></Outputs>
    <InitialUnknowns><Unknown index="6"/></InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>
