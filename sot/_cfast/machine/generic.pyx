"""Instructions of Python's as functions that add no frame, where `operator` has none for them."""

cdef extern from "c/untraced.h":
    pass


def lacks(container, item):
    return item not in container


def build_set(*items):
    return set(items)


def build_dict(*items):
    return dict(zip(items[::2], items[1::2]))


def build_string(*parts):
    return "".join(parts)


def apply(function, tuple args):
    return function(*args)


def call_unpacking(function, *others):
    """The last two are the arguments and the keywords, which may be None."""
    *receiver, args, keywords = others
    if keywords is None:
        return function(*receiver, *args)
    return function(*receiver, *args, **keywords)


def unpack(iterable, int count):
    """Its items, as a tuple. An error is left to Python's own unpacking, for its words."""
    cdef list items = []
    try:
        iterator = iter(iterable)
    except TypeError:
        if hasattr(type(iterable), "__iter__"):
            raise
    else:
        for item in iterator:
            items.append(item)
            if len(items) > count:
                break
        if len(items) == count:
            return tuple(items)
        iterable = iterable if type(iterable) in (list, tuple, dict) else iter(items)
    try:
        exec(f"[{'_,' * count}] = iterable", {"iterable": iterable})
    except (TypeError, ValueError) as error:
        failure = error.with_traceback(None)
    raise failure


def sort_by(list items not None, list keys not None, reverse):
    """`sorted`, given each item's key. The sort takes the keys over, so they die as in Python."""
    keys.reverse()
    items.sort(key=lambda _: keys.pop(), reverse=reverse)
    return items
