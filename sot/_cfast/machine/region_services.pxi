# The part of `machine.pyx` that does what a region's `serve` asks for.

# Called through this, a function's exception passes `noexcept`.
ctypedef PyObject *(*RawCall)(Recipe, Pantry *) noexcept

ctypedef struct Context:
    Pantry pantry
    PyThreadState *released  # set while the GIL is not held
    PyObject *entry
    PyObject **services
    Py_ssize_t service_count
    PyObject **described     # the roots, as the guards take them
    PyObject *errstate       # the token that undoes the one for calls
    int64_t turns, reported, elements, large_elements
    int64_t looks, laps_wanted, calls
    bint counts_laps
    double last_look
    bint is_too_large, keeps_gil, must_yield
    bint writes_shared  # an array that others can reach


def lasting(cnp.ndarray array not None):
    """An array in a block is only lent, so this gives a copy of it. Any other stays itself."""
    if cnp.PyArray_FLAGS(array) & cnp.NPY_ARRAY_OWNDATA or cnp.PyArray_BASE(array) != NULL:
        return array
    return cnp.PyArray_NewCopy(array, cnp.NPY_KEEPORDER)


cdef class Service:
    cdef SotPass work
    cdef SotProduct product
    cdef Recipe call, result
    cdef SotRoutine routine
    cdef tuple arrays
    cdef bint is_new
    cdef object owner
    cdef Sharing sharing

    @staticmethod
    def for_sharing(Sharing sharing not None):
        cdef Service service = Service()
        service.sharing = sharing
        return service

    @staticmethod
    def for_pass(Kernel kernel not None, str kind, bint can_warn, bint keeps_target, target):
        cdef Service service = Service()
        service.owner, service.work.kernel = kernel, &kernel.c
        service.work.kind, service.work.can_warn = PASS_KINDS[kind], can_warn
        service.work.keeps_target = keeps_target
        for i, slot in enumerate(target[:13]):
            service.work.target[i] = slot
        return service

    @staticmethod
    def for_product(size_t loop, size_t data, addresses, sizes, strides):
        cdef Service service = Service()
        service.product.loop, service.product.data = <InnerLoop>loop, <void *>data
        service.product.addresses, service.product.sizes = addresses, sizes
        service.product.strides = strides
        return service

    @staticmethod
    def for_routine(size_t address, arrays):
        cdef Service service = Service()
        service.routine, service.arrays = <SotRoutine>address, tuple(arrays[:ROUTINE_ARRAYS])
        return service

    @staticmethod
    def for_call(Recipe call not None, Recipe result, bint is_new):
        """An array that the call gives becomes the block in its recipe's `blocks` slot."""
        cdef Service service = Service()
        service.call, service.result, service.is_new = call, result, is_new
        return service


cdef inline void hold_gil(Context *context) noexcept:
    if context.released != NULL:
        PyEval_RestoreThread(context.released)
        context.released = NULL


cdef void free_block(Pantry *pantry, int index) noexcept:
    if pantry.run.blocks[index].capacity == IS_A_RESULT:
        decref(pantry.owners[index])
    elif pantry.owners[index] != NULL:
        give_back(pantry.owners[index])
    pantry.owners[index], pantry.run.blocks[index].capacity = NULL, -2


cdef int64_t grow(Run *run, int64_t index, int64_t size) noexcept:
    cdef Pantry *pantry = <Pantry *>run
    if size >> 46:
        return -1
    hold_gil(<Context *>run)
    size = max(size + size // 4, SMALLEST_BLOCK)
    free_block(pantry, index)
    pantry.owners[index] = take(size)
    if pantry.owners[index] == NULL:
        clear_error()
        return -1
    run.blocks[index].data, run.blocks[index].capacity = aligned_data(pantry.owners[index]), size
    return 0


cdef int64_t run_routine(Service service, const Slot *slots) noexcept:
    """This may run without the GIL, so it counts no references."""
    cdef SotArray arrays[ROUTINE_ARRAYS]
    cdef SotCall call
    cdef PyObject *recipe
    cdef int64_t size = 1
    cdef int i, axis, rank
    memset(&call, 0, sizeof(call))
    call.arrays, call.array_count, call.pool = arrays, len(service.arrays), thread_pool()
    for i in range(call.array_count):
        recipe = items_of(<PyObject *>service.arrays)[i]
        arrays[i].data = <char *>slots[(<Recipe>recipe).slot].i
        arrays[i].ndim = rank = (<Recipe>recipe).rank
        arrays[i].itemsize = itemsize_of(<RawDescr *>(<Recipe>recipe).data)
        for axis in range(rank):
            arrays[i].shape[axis] = slots[(<Recipe>recipe).layout[axis]].i
            arrays[i].strides[axis] = slots[(<Recipe>recipe).layout[rank + axis]].i
    for axis in range(arrays[0].ndim):
        size *= arrays[0].shape[axis]
    return -1 if size and service.routine(&call) else size


cdef bint is_unshared(PyObject *array) noexcept:
    """Whether nothing else can reach its memory, as an argument's could be."""
    while is_array(array) and references(array) == 1:
        if cnp.PyArray_FLAGS(<cnp.ndarray>array) & cnp.NPY_ARRAY_OWNDATA:
            return True
        array = cnp.PyArray_BASE(<cnp.ndarray>array)
        if array == NULL:
            break
    return False


cdef object call_recipe(Recipe call, Pantry *pantry):
    cdef PyObject *args[MAX_ARGS]
    cdef Py_ssize_t count = 0
    if len(call.parts) > MAX_ARGS:
        return call.make(pantry, None)
    try:
        for part in call.parts:
            arg = (<Recipe>part).make(pantry, None)
            args[count] = new_ref(<PyObject *>arg)
            count += 1
        return PyObject_Vectorcall(call.data, args, count, NULL)
    finally:
        while count:
            count -= 1
            decref(args[count])


cdef inline void restore_errstate(Context *context) noexcept:
    if context.errstate != NULL:
        stop_raising(context.errstate)
        context.errstate = NULL


cdef int64_t call_out(Context *context, Service service) noexcept:
    """With no frame to blame NumPy must not warn: let it raise, and Python try again."""
    cdef Pantry *pantry = &context.pantry
    cdef int index = 0
    if context.errstate == NULL and service.result is not None:
        context.errstate = start_raising()
    cdef PyObject *made = (<RawCall>call_recipe)(service.call, pantry)
    if made == NULL:
        forget_error()
        return -1
    result = <object>made
    decref(made)
    if service.result is None:
        return 0
    if not service.result.read(<PyObject *>result, pantry.run.slots):
        return -1
    if not is_array(<PyObject *>result):
        return 0
    sot_clear_errors()
    if service.is_new and not is_unshared(<PyObject *>result):
        return -1
    while not pantry.run.slots[service.result.blocks].i >> index & 1:
        index += 1
    free_block(pantry, index)
    pantry.owners[index] = new_ref(<PyObject *>result)
    pantry.run.blocks[index].capacity = IS_A_RESULT
    return cnp.PyArray_SIZE(result)


include "sharing.pxi"


cdef int64_t serve(Run *run, int64_t number) noexcept:
    cdef Context *context = <Context *>run
    cdef PyObject *service = context.services[number]
    cdef int64_t elements
    if (<Service>service).sharing is not None:
        return offer_turns(context, <PyObject *>(<Service>service).sharing)
    if (<Service>service).work.kernel != NULL:
        elements = sot_run_pass(&(<Service>service).work, run, kernel_runner())
        context.elements += elements
        context.large_elements += elements if elements > LARGE_PASS else 0
    elif (<Service>service).product.loop != NULL:
        elements = sot_run_product(&(<Service>service).product, run)
    elif (<Service>service).routine != NULL:
        elements = run_routine(<Service>service, run.slots)
    else:
        hold_gil(context)
        elements = call_out(context, <Service>service)
        if elements >= 0 and (<Service>service).result is not None:
            context.calls += 1
            context.elements += elements
            elements += CALL_FUEL * 4
    return -1 if elements < 0 else SERVICE_FUEL + elements // 4
