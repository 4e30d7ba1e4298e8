<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="3.0" modelName="tank" instantiationToken="tank">
  <CoSimulation modelIdentifier="tank" canHandleVariableCommunicationStepSize="true"/>
  <TypeDefinitions>
    <EnumerationType name="Band">
      <Item name="Low" value="10"/>
      <Item name="Middle" value="20"/>
      <Item name="High" value="30"/>
    </EnumerationType>
    <Float64Type name="Flow" min="-5" max="5"/>
  </TypeDefinitions>
  <DefaultExperiment startTime="0" stopTime="10" stepSize="0.1"/>
  <ModelVariables>
    <Float64 name="time" valueReference="0" causality="independent"/>
    <Float64 name="area" valueReference="1" causality="parameter" variability="fixed" start="2" min="0" max="10"/>
    <Float64 name="fail_at" valueReference="2" causality="parameter" variability="fixed" start="0"/>
    <Int32 name="trouble" valueReference="3" causality="parameter" variability="fixed" start="0"/>
    <Float64 name="inflow" valueReference="4" causality="input" declaredType="Flow" start="0"/>
    <Float64 name="level" valueReference="5" causality="output" initial="exact" start="1"/>
    <Float64 name="pipe.flow(out)" valueReference="6"><Alias name="outflow"/></Float64>
    <Boolean name="full" valueReference="7" causality="output"/>
    <UInt32 name="steps" valueReference="8" causality="output"/>
    <Enumeration name="band" valueReference="9" causality="output" declaredType="Band"/>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="5"/><Output valueReference="7"/><Output valueReference="8"/><Output valueReference="9"/>
    <InitialUnknown valueReference="7"/><InitialUnknown valueReference="8"/><InitialUnknown valueReference="9"/>
  </ModelStructure>
</fmiModelDescription>
