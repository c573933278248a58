/*
 * A stand-in for a CPython built with --with-tail-call-interp, which needs clang 19. It has the
 * real structs, and one frame. As there, the loop's function calls a handler that jumps to the
 * next.
 */
#define Py_BUILD_CORE
#include <Python.h>
#include <pthread.h>
#include <stddef.h>

#include <internal/pycore_interp.h>
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_stackref.h>

#define NAME static_objects.singletons.strings.literals._py_anon_module
#define KEPT __attribute__((noipa))

const unsigned long Py_Version = PY_VERSION_HEX;
const char as_large_as_an_interpreter[2 << 20] = { 1 };
__thread PyThreadState *_Py_tss_gilstate;
PyTypeObject PyCode_Type = { .tp_basicsize = offsetof(PyCodeObject, co_code_adaptive),
			     .tp_itemsize = 2 };
PyTypeObject PyBytes_Type = { .tp_basicsize = offsetof(PyBytesObject, ob_sval) + 1,
			      .tp_itemsize = 1 };
_PyRuntimeState _PyRuntime = {
	.debug_offsets = _Py_DebugOffsets_INIT(_Py_Debug_Cookie),
	.NAME = { { .length = 8, .state = { .kind = 1, .compact = 1, .ascii = 1 } }, "<module>" },
};

static PyBytesObject no_lines;
static PyCodeObject code = { .ob_base = { .ob_base.ob_type = &PyCode_Type, .ob_size = 1 },
			     .co_qualname = (PyObject *)&_PyRuntime.NAME,
			     .co_filename = (PyObject *)&_PyRuntime.NAME,
			     .co_linetable = (PyObject *)&no_lines };
static volatile long sink;

KEPT static void builtin(void)
{
	for (int i = 0; i < 100; i++)
		sink++;
}

static PyObject *handle_call(long turns);

KEPT static PyObject *handle_add(long turns)
{
	for (int i = 0; i < 100; i++)
		sink++;
	return turns ? handle_call(turns - 1) : NULL;
}

KEPT static PyObject *handle_call(long turns)
{
	builtin();
	return handle_add(turns);
}

KEPT PyObject *_PyEval_EvalFrameDefault(PyThreadState *state, _PyInterpreterFrame *frame, int flag)
{
	_PyInterpreterFrame entry = { .owner = FRAME_OWNED_BY_INTERPRETER };

	frame->previous = &entry;
	state->current_frame = frame;
	handle_add(3000000);
	state->current_frame = frame->previous = NULL;
	return NULL;
}

KEPT PyObject *PyEval_EvalCode(PyObject *object, PyObject *globals, PyObject *locals)
{
	static PyThreadState state;
	static _PyInterpreterFrame frame;

	frame.f_executable.bits = (uintptr_t)object | Py_TAG_REFCNT;
	frame.instr_ptr = (_Py_CODEUNIT *)code.co_code_adaptive;
	state.thread_id = pthread_self();
	_Py_tss_gilstate = &state;
	_PyEval_EvalFrameDefault(&state, &frame, 0);
	_Py_tss_gilstate = NULL;
	return NULL;
}

int main(void)
{
	/* An interpreter has touched its names. A page that is not present cannot be read. */
	sink = *(volatile uint8_t *)_PyRuntime.NAME._data;
	sink = *(volatile Py_ssize_t *)&no_lines.ob_base.ob_size;
	PyEval_EvalCode((PyObject *)&code, NULL, NULL);
	return 0;
}
