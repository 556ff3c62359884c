/* The functions of `activations.inc`. Each has a gradient, of the result's gradient and of the
 * value named here. */
#ifndef SOT_ACTIVATIONS_H
#define SOT_ACTIVATIONS_H

#define SOT_EACH_ACTIVATION(X)           \
    X(RELU, relu, output)                \
    X(RELU6, relu6, output)              \
    X(HARDSIGMOID, hardsigmoid, output)  \
    X(HARDSWISH, hardswish, input)       \
    X(SIGMOID, sigmoid, output)          \
    X(SILU, silu, input)                 \
    X(GELU, gelu, input)                 \
    X(GELU_TANH, gelu_tanh, input)       \
    X(ERF, erf, input)

#define SOT_ACTIVATION_CODE(NAME, name, saved) SOT_##NAME,
typedef enum { SOT_EACH_ACTIVATION(SOT_ACTIVATION_CODE) SOT_ACTIVATION_COUNT } SotActivation;

#endif
