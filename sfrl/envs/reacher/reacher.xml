<!-- A planar two-joint arm with the physical values of the DeepMind Control Suite's reacher. -->
<mujoco model="sfrl reacher">
  <option timestep="0.02" integrator="Euler">
    <flag contact="disable"/>
  </option>
  <default>
    <geom size="0.01"/>
    <joint type="hinge" axis="0 0 1" damping="0.01"/>
    <motor gear="0.05" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <body name="upper_arm">
      <joint name="shoulder"/>
      <geom type="capsule" fromto="0 0 0 0.12 0 0"/>
      <body name="forearm" pos="0.12 0 0">
        <joint name="elbow" range="-160 160"/>
        <geom type="capsule" fromto="0 0 0 0.1 0 0"/>
        <body name="fingertip" pos="0.12 0 0">
          <geom type="sphere"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
  </actuator>
</mujoco>
