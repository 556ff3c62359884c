/* CPython's and NumPy's objects, as far as operations read them without a call. Like `shared.inc`
 * this is also the text of generated code. `procedure/objects.c` checks it against the headers. */
#include <patchlevel.h>

#if PY_VERSION_HEX >= 0x030C0000
#define SOT_IS_ONE_DIGIT(size) ((u64)(size) < 16)
#define SOT_SIGN(size) (1 - ((size) & 3))
#else
#define SOT_IS_ONE_DIGIT(size) ((u64)((size) + 1) < 3)
#define SOT_SIGN(size) (size)
#endif

/* An instance keeps its attributes in an array whose keys its class holds, until that is given up
 * for a dict. The array is NULL from then on. */
#define SOT_SPLIT_VALUES(dict) (dict && ((Dict *)dict)->keys == keys ? ((Dict *)dict)->values : 0)
#if PY_VERSION_HEX >= 0x030D0000
#define SOT_VALUES(words) (((char *)(words + 2))[3] ? (Object **)(words + 3) : 0)
#elif PY_VERSION_HEX >= 0x030C0000
#define SOT_VALUES(words) ((i64)words[-3] & 1 ? (Object **)(words[-3] + 1) : SOT_SPLIT_VALUES(words[-3]))
#else
#define SOT_VALUES(words) (words[-4] ? (Object **)words[-4] : SOT_SPLIT_VALUES(words[-3]))
#endif

#if PY_VERSION_HEX >= 0x030E0000
#define SOT_TUPLE_HASH i64 hash;
#else
#define SOT_TUPLE_HASH
#endif

SHARED(
typedef struct { char before[384]; unsigned version; } Class;
/* The count is negative for an immortal object. */
typedef struct { int count, rest; Class *type; } Object;
typedef struct { Object head; i64 size; unsigned digit; } Integer;
typedef struct { Object head; double value; } Real;
typedef struct { Object head; i64 size; Object **items; } List;
typedef struct { Object head; i64 size; SOT_TUPLE_HASH Object *items[1]; } Tuple;
typedef struct { i64 count; unsigned form, version; i64 usable, length; } Keys;
typedef struct { Object head; i64 size, tag; Keys *keys; Object **values; } Dict;
typedef struct { Object head; Object *referent; } Weak;
typedef struct {
    Object head; char *data; int ndim; i64 *shape, *strides; Object *base, *dtype; int flags;
} Array;

/* Where one instruction last found its key: any dict of the same form may have it there too. */
typedef struct { unsigned form, offset, absent_in, misses; } Hint;

typedef struct { InnerLoop loop; void *data; i64 can_warn, sizes[4], steps[9]; } LoopCall;

/* What operations call. Those that give an object give NULL on failure, and those that give a
 * number give a negative one. */
typedef struct {
    void (*destroy)(Run *, Object *);
    i64 (*unbox)(Object *, i64 *);
    Object *(*attribute)(Run *, Object *, Object *name);
    Object *(*entry)(Run *, Object *, Object *key, Hint *);
    Object *(*class_attribute)(Run *, Object *, Object *name);
    Object *(*dict_of)(Object *);
    i64 (*length)(Object *);
    i64 (*holds)(i64 check, i64 a, i64 b, i64 c);
    Object *(*box_int)(Run *, i64);
    Object *(*box)(Run *, Class *, Slot, double imag);
    Object *(*new_sequence)(Run *, i64 is_list, i64 size);
    Object *(*new_array)(Run *, Object *model, Object *base, char *data);
    Object *(*new_view)(Run *, Object *dtype, Object *base, char *data, i64 ndim, i64 *layout);
    Object *(*new_instance)(Run *, Class *);
    Object *(*new_function)(Run *, Object *code, Object *globals, Object *closure);
    i64 (*member)(Object *set, Object *);
    Object *(*by_ints)(Run *, Object *dict_or_set, i64 count, i64, i64, i64);
    i64 (*equal_text)(Object *, Object *);
    Object *(*character)(Object *, i64);
    Object *(*call)(Run *, i64 kind, Object *, Object *, Object *, Object *, Object *);
    Object *(*direct)(Run *, i64 function, i64, i64, i64);
    i64 (*store)(Run *, i64 kind, Object *, i64 place, Object *value, Object **known);
    i64 (*store_real)(Run *, i64 kind, Object *, i64 place, Class *, double, Object **known);
    Object *missing;
    Class *int_type, *array_type;
} Runtime;
enum { TO_ATTRIBUTE, TO_ENTRY, TO_ITEM, TO_FIELD, TO_END };
enum { PURE_C, PURE_PYTHON, ANYTHING };
)
