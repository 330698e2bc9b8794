"""`@vm_impl_registry.register(MyPrimitive)` decorates a function that gives the Python kernel."""

from sporeling.ops._declared import vm_impl_registry as vm_impl_registry
