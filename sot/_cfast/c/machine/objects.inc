/* The operations on Python's objects, in the form of `operations.inc`.
 *
 * A register holds an object's address and no reference to it. Only *cells* own references, so an
 * operation that makes an object is given a cell to put it in, as A. */
#define O(x) ((Object *)x)
#define REQUIRE(condition) if (RARELY(!(condition))) JUMP;

READ(peek, OUT.i = (i64)or_missing(run, run->cells[A.i]);)
EFFECT(assign, put(run, A.i, held(O(B.i)));)
EFFECT(give, { Object *given = run->cells[B.i]; run->cells[B.i] = 0; put(run, A.i, given); })
EFFECT(clear, for (i64 k = 0; k < B.i; k++) if (run->cells[A.i + k]) put(run, A.i + k, 0);)
READ(require_empty, REQUIRE(!run->cells[A.i]))
EFFECT(require_fresh, REQUIRE(!run->is_stale))
EFFECT(require_calm, REQUIRE(run->py->holds(A.i, 0, 0, 0)))
/* For where nothing is assumed of the heap. Native code would miss an underflow. */
EFFECT(refresh, run->is_stale = 0; REQUIRE(!(run->watched & 4)))
EFFECT(require_unpaused, REQUIRE(!run->is_paused))

PURE(require_type, REQUIRE(O(A.i)->type == (Class *)B.i))
/* A class gets a new version whenever it or a base changes, and no two classes share one. */
READ(require_class, REQUIRE(O(A.i)->type->version == B.i))
READ(require_version, REQUIRE(((Class *)A.i)->version == B.i))
/* C is an object that the class behind the weak reference A holds, as long as it has version B. */
READ(class_constant, { Object *type = ((Weak *)A.i)->referent;
    REQUIRE(type != O(D.i) && ((Class *)type)->version == B.i) OUT.i = C.i; })
READ(require_referent, REQUIRE(((Weak *)B.i)->referent == O(A.i) && A.i != C.i))
READ(require_array, { const Array *array = (Array *)A.i;
    REQUIRE(array->head.type == run->py->array_type && array->ndim == C.i
            && (array->flags & (int)D.i) == (int)E.i
            && (array->dtype == O(B.i) || run->py->holds(F.i, A.i, B.i, 0))) })
PURE(require_identical, REQUIRE(A.i == B.i || run->py->holds(C.i, A.i, B.i, 0)))
READ(require_that, REQUIRE(run->py->holds(A.i, B.i, C.i, D.i)))

PURE(unbox_int, { const Integer *number = (Integer *)A.i;
    REQUIRE(number->head.type == run->py->int_type)
    if (!RARELY(!SOT_IS_ONE_DIGIT(number->size))) OUT.i = SOT_SIGN(number->size) * (i64)number->digit;
    else { i64 whole; REQUIRE(!run->py->unbox(O(A.i), &whole)) OUT.i = whole; } })
PURE(unbox_i, OUT.i = *(i64 *)((char *)A.i + B.i);)
PURE(unbox_d, OUT.d = *(double *)((char *)A.i + B.i);)
PURE(unbox_f, OUT.f = *(float *)((char *)A.i + B.i);)
PURE(equal_text, OUT.i = A.i == B.i || run->py->equal_text(O(A.i), O(B.i));)
PURE(tuple_item, { Object **place = item_place(((Tuple *)A.i)->items, ((Tuple *)A.i)->size, B.i);
    REQUIRE(place) OUT.i = (i64)*place; })

READ(field, OUT.i = (i64)or_missing(run, *(Object **)((char *)A.i + B.i));)
/* The same, for a field of a built-in object that only Python code can change. */
READ(part, OUT.i = (i64)or_missing(run, *(Object **)((char *)A.i + B.i));)
READ(list_size, OUT.i = ((List *)A.i)->size;)
READ(list_item, { Object **place = item_place(((List *)A.i)->items, ((List *)A.i)->size, B.i);
    REQUIRE(place) OUT.i = (i64)*place; })
READ(length, REQUIRE((OUT.i = run->py->length(O(A.i))) >= 0))
READ(class_attribute, OUT.i = (i64)run->py->class_attribute(run, O(A.i), O(B.i));)
/* B is the name, C the class's keys, and D the name's index there or else minus their number, less 1. */
READ(attribute, { Object **values = values_of(O(A.i), (Keys *)C.i);
    if (values && D.i >= 0) OUT.i = (i64)or_missing(run, values[D.i]);
    else if (values && ((Keys *)C.i)->length == ~D.i) OUT.i = (i64)run->py->missing;
    else REQUIRE(OUT.i = (i64)run->py->attribute(run, O(A.i), O(B.i))) })
READ(entry, { Object **place = entry_place(O(A.i), O(B.i), (Hint *)C.i);
    if (place) OUT.i = (i64)*place;
    else REQUIRE(OUT.i = (i64)run->py->entry(run, O(A.i), O(B.i), (Hint *)C.i)) })
READ(lookup, REQUIRE(OUT.i = (i64)run->py->entry(run, O(A.i), O(B.i), 0)))
READ(member, REQUIRE((OUT.i = run->py->member(O(A.i), O(B.i))) >= 0))
/* In a dict or a set, under the tuple of B ints from C on or, if B is 0, under the int C. */
READ(by_ints, REQUIRE(OUT.i = (i64)run->py->by_ints(run, O(A.i), B.i, C.i, D.i, E.i)))
/* Equal for two instances that share their attributes. It makes no dict that was not there. */
READ(dict_identity, OUT.i = (i64)run->py->dict_of(O(A.i));)
READ(array_data, OUT.i = (i64)((Array *)A.i)->data;)
READ(array_dim, OUT.i = ((Array *)A.i)->shape[B.i];)
READ(array_stride, OUT.i = ((Array *)A.i)->strides[B.i];)

/* A few kilobytes that no block expects to find anything in. */
PURE(scratch, OUT.i = (i64)run->scratch;)
/* A describes a call of an inner loop, whose operands are at B to E. */
EFFECT(store_by_loop, { const LoopCall *described = (LoopCall *)A.i;
    char *args[] = {(char *)B.i, (char *)C.i, (char *)D.i, (char *)E.i};
    if (described->can_warn) run->clear();
    described->loop(args, described->sizes, described->steps, described->data);
    REQUIRE(!described->can_warn || !run->raised(run)) })

#define MAKES(name, object) EFFECT(name, REQUIRE(OUT.i = (i64)put(run, A.i, object)))
MAKES(box_int, run->py->box_int(run, B.i))
MAKES(box_i, run->py->box(run, (Class *)B.i, (Slot){.i = C.i}, 0))
MAKES(box_f, run->py->box(run, (Class *)B.i, (Slot){.f = C.f}, 0))
MAKES(box_d, run->py->box(run, (Class *)B.i, (Slot){.d = C.d}, D.d))
MAKES(new_tuple, run->py->new_sequence(run, 0, B.i))
MAKES(new_list, run->py->new_sequence(run, 1, B.i))
/* It is laid out like B. If C is not 0, it is a view of C at the address D. */
MAKES(new_array, run->py->new_array(run, O(B.i), O(C.i), (char *)D.i))
/* A view of C at the address D, whose dtype is B. Its E sizes and then its strides are at F. */
MAKES(new_view, run->py->new_view(run, O(B.i), O(C.i), (char *)D.i, E.i, (i64 *)F.i))
/* As `object.__new__` makes it, for a class B that is not abstract. */
MAKES(new_instance, run->py->new_instance(run, (Class *)B.i))
/* Of the code B, the globals C and the closure D, which may be 0. */
MAKES(new_function, run->py->new_function(run, O(B.i), O(C.i), O(D.i)))
MAKES(character, run->py->character(O(B.i), C.i))
/* B is called with those of C to F that are not 0. */
MAKES(compute, run->py->call(run, PURE_C, O(B.i), O(C.i), O(D.i), O(E.i), O(F.i)))
MAKES(consult, run->py->call(run, PURE_PYTHON, O(B.i), O(C.i), O(D.i), O(E.i), O(F.i)))
MAKES(perform, run->py->call(run, ANYTHING, O(B.i), O(C.i), O(D.i), O(E.i), O(F.i)))
/* These three call a function of `containers.h`, by what it does: asks, makes or changes. */
EFFECT(ask, REQUIRE((OUT.i = ((i64 (*)(i64, i64, i64))A.i)(B.i, C.i, D.i)) != -1))
MAKES(new_container, run->py->direct(run, B.i, C.i, D.i, E.i))
MAKES(change, run->py->direct(run, B.i, C.i, D.i, E.i))
EFFECT(fill_tuple, ((Tuple *)A.i)->items[B.i] = held(O(C.i));)
EFFECT(fill_list, ((List *)A.i)->items[B.i] = held(O(C.i));)

/* These store in A, under B. The value is the object E, or else a float F of the class E. */
#define STORES(name, kind, place)                                                              \
    EFFECT(set_##name, REQUIRE(!run->py->store(run, kind, O(A.i), B.i, O(E.i), place)))        \
    EFFECT(set_##name##_d, { Object **known = place;                                           \
        REQUIRE(overwrites(known, (Class *)E.i, F.d)                                           \
                || !run->py->store_real(run, kind, O(A.i), B.i, (Class *)E.i, F.d, known)) })
STORES(attribute, TO_ATTRIBUTE, attribute_place(O(A.i), (Keys *)C.i, D.i))
STORES(entry, TO_ENTRY, (C.i ? entry_place(O(A.i), O(B.i), (Hint *)C.i) : 0))
STORES(item, TO_ITEM, item_place(((List *)A.i)->items, ((List *)A.i)->size, B.i))
STORES(field, TO_FIELD, (Object **)((char *)A.i + B.i))
EFFECT(append, REQUIRE(!run->py->store(run, TO_END, O(A.i), 0, O(B.i), 0)))

#undef O
#undef REQUIRE
#undef MAKES
#undef STORES
