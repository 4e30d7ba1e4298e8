<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="3.0" modelName="echo" instantiationToken="echo">
  <CoSimulation modelIdentifier="echo" canHandleVariableCommunicationStepSize="true"/>
  <TypeDefinitions>
    <EnumerationType name="Command">
      <Item name="stop" value="1"/>
      <Item name="nudge" value="2"/>
      <Item name="close" value="3"/>
      <Item name="open" value="4"/>
    </EnumerationType>
  </TypeDefinitions>
  <DefaultExperiment stopTime="1" stepSize="0.25"/>
  <ModelVariables>
    <Float64 name="time" valueReference="0" causality="independent"/>
    <Float32 name="in.float32" valueReference="1" causality="input" start="0"/>
    <Float32 name="out.float32" valueReference="21" causality="output"/>
    <Float64 name="in.float64" valueReference="2" causality="input" start="0"/>
    <Float64 name="out.float64" valueReference="22" causality="output"/>
    <Int8 name="in.int8" valueReference="3" causality="input" start="0"/>
    <Int8 name="out.int8" valueReference="23" causality="output"/>
    <UInt8 name="in.uint8" valueReference="4" causality="input" start="0"/>
    <UInt8 name="out.uint8" valueReference="24" causality="output"/>
    <Int16 name="in.int16" valueReference="5" causality="input" start="0"/>
    <Int16 name="out.int16" valueReference="25" causality="output"/>
    <UInt16 name="in.uint16" valueReference="6" causality="input" start="0"/>
    <UInt16 name="out.uint16" valueReference="26" causality="output"/>
    <Int32 name="in.int32" valueReference="7" causality="input" start="0"/>
    <Int32 name="out.int32" valueReference="27" causality="output"/>
    <UInt32 name="in.uint32" valueReference="8" causality="input" start="0"/>
    <UInt32 name="out.uint32" valueReference="28" causality="output"/>
    <Int64 name="in.int64" valueReference="9" causality="input" start="0"/>
    <Int64 name="out.int64" valueReference="29" causality="output"/>
    <UInt64 name="in.uint64" valueReference="10" causality="input" start="0"/>
    <UInt64 name="out.uint64" valueReference="30" causality="output"/>
    <Boolean name="in.boolean" valueReference="11" causality="input" start="false"/>
    <Boolean name="out.boolean" valueReference="31" causality="output"/>
    <Enumeration name="in.enumeration" valueReference="12" causality="input" declaredType="Command" start="1"/>
    <Enumeration name="out.enumeration" valueReference="32" causality="output" declaredType="Command"/>
    <Float64 name="in.matrix" valueReference="13" causality="input" start="1 2 3 4 5 6"><Dimension valueReference="14"/><Dimension start="3"/></Float64>
    <Float64 name="out.matrix" valueReference="33" causality="output"><Dimension valueReference="14"/><Dimension start="3"/></Float64>
    <UInt64 name="rows" valueReference="14" causality="structuralParameter" variability="fixed" start="2"/>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="21"/><Output valueReference="22"/><Output valueReference="23"/><Output valueReference="24"/>
    <Output valueReference="25"/><Output valueReference="26"/><Output valueReference="27"/><Output valueReference="28"/>
    <Output valueReference="29"/><Output valueReference="30"/><Output valueReference="31"/><Output valueReference="32"/>
    <Output valueReference="33"/>
    <InitialUnknown valueReference="21"/><InitialUnknown valueReference="22"/><InitialUnknown valueReference="23"/><InitialUnknown valueReference="24"/>
    <InitialUnknown valueReference="25"/><InitialUnknown valueReference="26"/><InitialUnknown valueReference="27"/><InitialUnknown valueReference="28"/>
    <InitialUnknown valueReference="29"/><InitialUnknown valueReference="30"/><InitialUnknown valueReference="31"/><InitialUnknown valueReference="32"/>
    <InitialUnknown valueReference="33"/>
  </ModelStructure>
</fmiModelDescription>
