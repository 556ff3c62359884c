/* Reference counts, and the quick ways into objects. This too is the text of generated code. */
SHARED(
static inline Object *held(Object *object) {
    object->count += object->count >= 0;
    return object;
}

static inline void release(Run *run, Object *object) {
    if (object->count > 1) object->count--;
    else if (object->count == 1) run->py->destroy(run, object);
}

/* A cell owns a reference. This one takes the caller's. */
static inline Object *put(Run *run, i64 cell, void *object) {
    Object *const old = run->cells[cell];
    run->cells[cell] = object;
    if (old) release(run, old);
    return object;
}

static inline Object *or_missing(Run *run, Object *object) {
    return object ? object : run->py->missing;
}

static inline Object **values_of(Object *instance, Keys *keys) {
    char **const words = (char **)instance;
    return keys ? SOT_VALUES(words) : 0;
}

static inline Object **attribute_place(Object *instance, Keys *keys, i64 index) {
    Object **const values = values_of(instance, keys);
    return values && index >= 0 ? values + index : 0;
}

static inline Object **entry_place(Object *dict, Object *key, const Hint *hint) {
    Keys *const keys = ((Dict *)dict)->keys;
    Object **const place = (Object **)((char *)keys + hint->offset);
    return (keys->form & 0xffffff) == hint->form && *place == key ? place + 1 : 0;
}

static inline Object **item_place(Object **items, i64 size, i64 index) {
    if (__builtin_expect((u64)index < (u64)size, 1)) return items + index;
    return index < 0 && index + size >= 0 ? items + index + size : 0;
}

/* A float that nothing else refers to can take the place of its successor. */
static inline int overwrites(Object **place, Class *type, double value) {
    if (!place || !*place || (*place)->count != 1 || (*place)->type != type) return 0;
    ((Real *)*place)->value = value;
    return 1;
}
)
