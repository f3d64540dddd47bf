<!-- Every feature of the portable renderer. -->
<mujoco>
  <visual>
    <map znear="0.05" zfar="12"/>
    <rgba haze="0.7 0.5 0.3 1"/>
    <quality shadowsize="2048"/>
  </visual>
  <statistic extent="2"/>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".3 .5 .9" rgb2=".8 .2 0" mark="cross" markrgb="0 1 0" width="64"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".2 .3 .4" rgb2=".6 .5 .2" mark="edge" markrgb="1 1 1" width="100" height="60"/>
    <texture name="dice" type="cube" builtin="checker" rgb1=".9 .2 .2" rgb2=".2 .2 .9" mark="cross" markrgb="1 1 0" width="64"/>
    <material name="floor" texture="tiles" texrepeat="2 3" texuniform="true" reflectance=".3"/>
    <material name="tiles" texture="tiles" texrepeat="2 1"/>
    <material name="dice" texture="dice"/>
    <material name="uniform dice" texture="dice" texuniform="true"/>
    <material name="lamp" emission=".5" specular="1" shininess=".9" rgba="1 .8 .2 1"/>
    <hfield name="hills" nrow="4" ncol="5" size=".4 .3 .2 .05"
            elevation="0 1 2 1 0  1 3 4 2 1  1 2 5 3 1  0 1 1 1 2"/>
    <mesh name="wedge" vertex="0 0 0  .4 0 0  0 .4 0  0 0 .4" texcoord="0 0  1 0  0 1  1 1"
          face="0 2 1  0 1 3  0 3 2  1 2 3"/>
    <mesh name="gem" vertex=".2 0 0  -.2 0 0  0 .2 0  0 -.2 0  0 0 .3  0 0 -.1  .15 .15 .15"/>
  </asset>
  <worldbody>
    <camera name="wide" pos="0 -2.4 1.2" xyaxes="1 0 0 0 .35 1" fovy="55"/>
    <camera name="behind" pos="1.5 2 .6" xyaxes="-1 .7 .1 0 0 1" fovy="80"/>
    <camera name="close" pos="-.7 -.52 .4" xyaxes="1 -.3 0 0 .3 1" fovy="100"/>
    <camera name="parallel" pos="1 -3 3" xyaxes="1 .3 0 0 1 1" orthographic="true" fovy="3"/>
    <camera name="lens" pos="0 -2.4 1.2" xyaxes="1 0 0 0 .35 1" resolution="80 60" sensorsize=".04 .03" focal=".04 .04" principal=".004 .002"/>
    <light pos="1 -1 3" dir="-.3 .3 -1" diffuse=".5 .4 .3" attenuation="1 .05 .01"/>
    <light pos="-2 0 3" dir=".6 .1 -1" directional="true" diffuse=".2 .3 .3" ambient=".05 0 0"/>
    <light pos="0 -3 1" dir="0 1 -.2" castshadow="false" diffuse=".2 0 .2" cutoff="20" exponent="3"/>
    <geom name="floor" type="plane" size="0 0 1" material="floor"/>
    <geom type="sphere" pos="-.9 0 .3" size=".25" material="lamp"/>
    <geom type="capsule" pos="-.3 .2 .4" size=".12 .25" euler="20 40 0" rgba=".2 .8 .3 1"/>
    <geom name="box" type="box" pos=".9 .3 .2" size=".3 .25 .2" euler="0 0 25" rgba=".3 .3 .5 1"/>
    <geom type="hfield" hfield="hills" pos="-.7 .9 .06" rgba=".6 .6 .3 1"/>
    <site name="a" pos="-.9 0 .8" size=".05" rgba="1 0 0 1"/>
    <body pos=".3 0 .35">
      <freejoint/>
      <geom type="ellipsoid" size=".15 .22 .3" material="dice"/>
      <geom type="cylinder" pos=".6 .5 .4" size=".12 .2" euler="30 0 0" material="uniform dice"/>
      <geom type="box" pos="-.9 -.6 -.1" size=".2 .15 .15" euler="10 0 30" material="tiles"/>
      <geom type="capsule" pos="0 .8 .5" size=".12 .2" euler="0 70 0" material="dice"/>
      <geom type="mesh" mesh="wedge" pos=".2 -.7 -.3" material="tiles"/>
      <geom type="mesh" mesh="gem" pos="-.3 .9 0" material="tiles"/>
      <geom type="sphere" pos="-.3 -.6 .1" size=".2" rgba="0 .6 1 .4"/>
      <geom type="box" pos="-.1 -.35 .3" size=".2 .05 .2" rgba="1 .2 .2 .3"/>
      <site name="b" type="box" pos="0 0 .6" size=".05 .05 .05" rgba="1 1 1 .6"/>
    </body>
  </worldbody>
  <tendon>
    <spatial width=".02" rgba=".9 .9 .2 1"><site site="a"/><site site="b"/></spatial>
  </tendon>
</mujoco>
