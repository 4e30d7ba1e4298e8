<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="tank" guid="tank">
  <CoSimulation modelIdentifier="tank" canHandleVariableCommunicationStepSize="true"/>
  <TypeDefinitions>
    <SimpleType name="Band">
      <Enumeration>
        <Item name="Low" value="10"/>
        <Item name="Middle" value="20"/>
        <Item name="High" value="30"/>
      </Enumeration>
    </SimpleType>
    <SimpleType name="Flow"><Real min="-5" max="5"/></SimpleType>
  </TypeDefinitions>
  <DefaultExperiment startTime="0" stopTime="10" stepSize="0.1"/>
  <ModelVariables>
    <ScalarVariable name="area" valueReference="1" causality="parameter" variability="fixed"><Real start="2" min="0" max="10"/></ScalarVariable>
    <ScalarVariable name="fail_at" valueReference="2" causality="parameter" variability="fixed"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="trouble" valueReference="3" causality="parameter" variability="fixed"><Integer start="0"/></ScalarVariable>
    <ScalarVariable name="inflow" valueReference="4" causality="input"><Real declaredType="Flow" start="0"/></ScalarVariable>
    <ScalarVariable name="level" valueReference="5" causality="output" initial="exact"><Real start="1"/></ScalarVariable>
    <ScalarVariable name="pipe.flow(out)" valueReference="6"><Real/></ScalarVariable>
    <ScalarVariable name="full" valueReference="7" causality="output" variability="discrete"><Boolean/></ScalarVariable>
    <ScalarVariable name="steps" valueReference="8" causality="output" variability="discrete"><Integer/></ScalarVariable>
    <ScalarVariable name="band" valueReference="9" causality="output" variability="discrete"><Enumeration declaredType="Band"/></ScalarVariable>
    <ScalarVariable name="label" valueReference="1" causality="parameter" variability="fixed"><String start="tank"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="5"/><Unknown index="7"/><Unknown index="8"/><Unknown index="9"/></Outputs>
    <InitialUnknowns><Unknown index="7"/><Unknown index="8"/><Unknown index="9"/></InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>
