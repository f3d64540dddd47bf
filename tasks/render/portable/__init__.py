"""A CPU rasteriser that draws what MuJoCo's OpenGL renderer draws, to the same bytes everywhere.

Start with `renderer`, the Python side, and then `passes`, which runs the stages of a frame. Shading
is deferred: a pass first finds the nearest triangle at every sample, and then shades only those.

Once for each model:

    shapes        triangulates MuJoCo's primitives
    clusters      splits each shape into patches of triangles, which can be culled whole
    geometry      packs the clusters of all shapes into one set of arrays
    textures      builds mipmaps

For each frame:

    draw_list     turns MuJoCo's geoms into instances
    projection    sets up the view of the camera, the mirror or a light
    assembly      culls, clips and projects triangles
    visibility    finds the nearest triangle at each sample, with the tests in `coverage`
    packets       groups the visible fragments for shading
    fragments     interpolates within their triangles, and reads textures through `sampling`
    lighting      lights the vertices and colours the fragments
    shadows       blackens the fragments that a light does not reach
    framebuffer   blends colours into the samples, and averages those into the picture
    nearest       reads back depth and segmentation, on request

`backdrop` and `kept_shading` save the static part of the scene from one frame to the next.
`scratch` holds the working memory, and `vector` has the three-vector arithmetic.

These words have one meaning throughout:

    shape      a list of triangles in its own coordinates, such as the unit box or a mesh
    instance   a shape placed in the world, with a material; a capsule takes three
    cluster    up to 64 neighbouring triangles of one shape, which share their vertices
    static     fixed to the world, as the floor is; all other instances count as moving
    mirror     the one reflective plane or box, such as a shiny floor
    sample     one of the four points in a pixel at which coverage and depth are tested
    subpixel   1/256 of a pixel, the unit of positions on the screen
    face       one triangle of one instance
    layer      a depth buffer, and the face that is nearest at each sample
    fragment   one face's share of one pixel, which is shaded once for all of its samples
    packet     eight fragments, which are shaded together
    lanes      numbers that are computed together in a SIMD register; see `vigen.lanes`
    batch      `BATCH` (16) lanes of triangles or points; most other lanes come `WIDTH` (8) at once
    kernel     a function that numba compiles; `vigen.compiled` explains the decorators

Rows run bottom-up, as in OpenGL. Depth is reversed: it is 1 at the near plane and 0 at the far one,
so the greater depth wins.

Kernels use only +, -, *, / and sqrt, which IEEE 754 defines exactly, and never a library's pow, log
or matrix product, whose last bit depends on the CPU. Reordering their arithmetic can change pixels,
and any change of pixels needs a new `PORTABLE_VERSION`.

Two habits in the kernels are for speed. An index is cast to `np.uint64` so that numba omits its
test for negative indices. And a condition is sometimes used as the number 0 or 1, in place of a
branch that the processor could not predict.
"""
