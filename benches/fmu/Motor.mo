model Motor "A direct-current motor that turns a load through an elastic shaft, and warms up"
  type Heat = enumeration(Cool, Warm, Hot);

  parameter Real resistance(min = 0.1, max = 10) = 1.2;
  parameter Real inductance = 0.02;
  parameter Real torque_constant = 0.1;
  parameter Real stiffness = 2;
  parameter Integer blades(min = 1, max = 8) = 3;
  parameter Boolean cooled = true;

  input Real voltage(start = 0, min = -24, max = 24);
  input Boolean braking(start = false);

  output Real speed(start = 0, fixed = true);
  output Real temperature(start = 20, fixed = true);
  output Boolean fast;
  output Integer reversals(start = 0, fixed = true);
  output Heat heat;

  Real current(start = 0, fixed = true);
  Real rotor_speed(start = 0, fixed = true);
  Real twist(start = 0, fixed = true);
equation
  inductance * der(current) = voltage - resistance * current - torque_constant * rotor_speed;
  0.002 * der(rotor_speed) = torque_constant * current - stiffness * twist - 0.01 * der(twist);
  der(twist) = rotor_speed - speed;
  0.005 * der(speed) = stiffness * twist + 0.01 * der(twist)
    - 1e-5 * blades * speed * abs(speed) - (if braking then 0.02 * speed else 0);
  8 * der(temperature) = resistance * current ^ 2 - (if cooled then 2 else 1) * (temperature - 20);
  fast = abs(speed) > 60;
  heat = if temperature > 40 then Heat.Hot elseif temperature > 25 then Heat.Warm else Heat.Cool;
  when speed < -1 then
    reversals = pre(reversals) + 1;
  end when;
  assert(temperature < 400, "the winding has burnt out");
  annotation(experiment(StopTime = 10, Interval = 0.001));
end Motor;
