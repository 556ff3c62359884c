/* One vector level. The includer sets LEVEL, TARGET, VECTOR_BYTES, the tile's size and FUSED. */
#define T float
#define LANES (VECTOR_BYTES / 4)
#define BY_TYPE(single, twice) single
#include "vectors.inc"
#define T double
#define LANES (VECTOR_BYTES / 8)
#define BY_TYPE(single, twice) twice
#include "vectors.inc"

#undef LEVEL
#undef TARGET
#undef VECTOR_BYTES
#undef TILE_ROWS
#undef TILE_VECTORS
#undef FUSED
