/* Calls a function as greenlet does on CPython 3.10: with no outer frames, under a bare C frame. */
#include <Python.h>

void run_as_greenlet(PyObject *function)
{
#if PY_MINOR_VERSION == 10
	PyThreadState *thread = PyThreadState_Get();
	PyFrameObject *frame = thread->frame;
	CFrame *c_frame = thread->cframe, own = { .previous = &thread->root_cframe };

	thread->frame = NULL;
	thread->cframe = &own;
	Py_DecRef(PyObject_CallNoArgs(function));
	thread->frame = frame;
	thread->cframe = c_frame;
#endif
}
