SLOW = True


def helpers(p):
    return {"fft": p.fft, "signal": p.signal}
