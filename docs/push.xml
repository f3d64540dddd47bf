<mujoco>
  <worldbody>
    <light pos="0 0 3"/>
    <camera name="top" pos="0 0 2"/>
    <geom type="plane" size="1 1 0.1" rgba="0.8 0.8 0.8 1"/>
    <body name="pusher" pos="-0.4 0 0.1">
      <joint name="x" type="slide" axis="1 0 0" damping="20"/>
      <joint name="y" type="slide" axis="0 1 0" damping="20"/>
      <geom size="0.1" rgba="0.2 0.3 0.9 1"/>
    </body>
    <body name="box" pos="0 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1" mass="0.2" rgba="0.9 0.2 0.2 1"/></body>
  </worldbody>
  <actuator>
    <motor joint="x" gear="20" ctrlrange="-1 1"/>
    <motor joint="y" gear="20" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
