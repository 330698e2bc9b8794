"""`@bprop_getters.register(MyPrimitive)` decorates a function that gives the gradient."""

from sporeling.ops._declared import bprop_getters as bprop_getters
