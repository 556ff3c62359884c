/* One level of `each_level.inc`. */
#define T float
#include "lanes.inc"
#include BODY
#undef T

#define T double
#include "lanes.inc"
#include BODY
#undef T

#undef LEVEL
#undef TARGET
#undef VECTOR_BYTES
