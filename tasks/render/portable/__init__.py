"""A CPU rasteriser that draws what MuJoCo's OpenGL renderer draws, to the same bytes everywhere.

Once a model:  shapes -> clusters -> geometry;  textures
Each frame:    draw_list, projection -> assembly -> visibility, backdrop -> packets
               -> fragments, sampling -> lighting, kept_shading, shadows -> framebuffer
               nearest, for depth
`passes` runs those in order, on `scratch` memory, and most of them compute in `lanes`.

Kernels use only +, -, *, / and sqrt, which IEEE 754 defines exactly, and never a library's pow,
log or matrix product, whose last bit depends on the CPU. Rows run bottom-up, as in OpenGL.
"""
