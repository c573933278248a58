/* Prints, from one version's own headers, what user/runtime/python*.c and the BPF program use. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#define SHOW(name, value) printf(#name " %ld\n", (long)(value))
#define AFTER_HEADER(type, field) (offsetof(type, field) - sizeof(PyObject))
#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define STATE_BITS(field, value)                                   \
	({                                                         \
		PyASCIIObject string = { .state.field = (value) }; \
		*(unsigned int *)&string.state;                    \
	})

static void show_frames(void)
{
#if PY_MINOR_VERSION == 10
	SHOW(thread_frame, offsetof(PyThreadState, frame));
	SHOW(thread_c_frame, offsetof(PyThreadState, cframe));
	SHOW(c_frame_previous, offsetof(CFrame, previous));
	SHOW(frame_size, END_OF(PyFrameObject, f_lasti));
	SHOW(frame_previous, offsetof(PyFrameObject, f_back));
	SHOW(frame_code, offsetof(PyFrameObject, f_code));
	SHOW(frame_instruction, offsetof(PyFrameObject, f_lasti));
#else
	SHOW(frame_size, END_OF(_PyInterpreterFrame, owner));
	SHOW(frame_previous, offsetof(_PyInterpreterFrame, previous));
	SHOW(frame_owner, offsetof(_PyInterpreterFrame, owner));
	SHOW(PYTHON_OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
	SHOW(thread_c_frame, offsetof(PyThreadState, cframe));
	SHOW(c_frame_current, offsetof(_PyCFrame, current_frame));
	SHOW(c_frame_previous, offsetof(_PyCFrame, previous));
	SHOW(frame_code, offsetof(_PyInterpreterFrame, f_code));
	SHOW(frame_instruction, offsetof(_PyInterpreterFrame, prev_instr));
#elif PY_MINOR_VERSION >= 13
	SHOW(thread_frame, offsetof(PyThreadState, current_frame));
	SHOW(frame_code, offsetof(_PyInterpreterFrame, f_executable));
	SHOW(frame_instruction, offsetof(_PyInterpreterFrame, instr_ptr));
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
	SHOW(frame_bytecode_copy, offsetof(_PyInterpreterFrame, tlbc_index));
	SHOW(code_bytecode_copies, offsetof(PyCodeObject, co_tlbc));
#endif
#if PY_MINOR_VERSION >= 14
	SHOW(PYTHON_OWNED_BY_C_STACK, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
	SHOW(PYTHON_OWNED_BY_C_STACK, FRAME_OWNED_BY_CSTACK);
#endif
}

static void show_code(void)
{
	SHOW(code_first_line, offsetof(PyCodeObject, co_firstlineno));
	SHOW(code_file, offsetof(PyCodeObject, co_filename));
	SHOW(code_lines, offsetof(PyCodeObject, co_linetable));
#if PY_MINOR_VERSION == 10
	SHOW(code_size, END_OF(PyCodeObject, co_linetable));
	SHOW(code_name, offsetof(PyCodeObject, co_name));
#else
	SHOW(code_size, offsetof(PyCodeObject, co_code_adaptive));
	SHOW(code_name, offsetof(PyCodeObject, co_qualname));
	SHOW(code_first_traceable, offsetof(PyCodeObject, _co_firsttraceable));
#endif
#if PY_MINOR_VERSION == 11
	SHOW(function_version, offsetof(PyFunctionObject, func_version));
	SHOW(PYTHON_FRAME_FUNCTION, offsetof(_PyInterpreterFrame, f_func));
#elif PY_MINOR_VERSION >= 12
	SHOW(code_version, offsetof(PyCodeObject, co_version));
	SHOW(PYTHON_VERSION_DISTANCE,
	     offsetof(PyCodeObject, co_version) - offsetof(PyCodeObject, co_firstlineno));
#endif
}

static void show_lists(void)
{
	SHOW(interpreters, offsetof(_PyRuntimeState, interpreters.head));
	_Static_assert(offsetof(_PyRuntimeState, interpreters.main) ==
			       END_OF(_PyRuntimeState, interpreters.head),
		       "read together");
#if PY_MINOR_VERSION >= 13
	SHOW(next_version, offsetof(_PyRuntimeState, _main_interpreter.func_state.next_version));
#endif
	SHOW(interpreter_next, offsetof(PyInterpreterState, next));
#if PY_MINOR_VERSION == 10
	SHOW(interpreter_threads, offsetof(PyInterpreterState, tstate_head));
#else
	SHOW(interpreter_threads, offsetof(PyInterpreterState, threads.head));
#endif
	SHOW(PYTHON_THREAD_NEXT, offsetof(PyThreadState, next));
	SHOW(PYTHON_THREAD_INTERPRETER, offsetof(PyThreadState, interp));
	SHOW(thread_id, offsetof(PyThreadState, thread_id));
}

int main(void)
{
	int width_bit = __builtin_ctz(STATE_BITS(kind, 1));

	show_lists();
	show_frames();
	show_code();
	SHOW(object_header, sizeof(PyObject));
	SHOW(string_width_bit, width_bit);
	SHOW(ascii_text, sizeof(PyASCIIObject));
	SHOW(other_text, sizeof(PyCompactUnicodeObject));
	SHOW(PYTHON_OBJECT_TYPE, AFTER_HEADER(PyObject, ob_type));
	SHOW(PYTHON_OBJECT_LENGTH, AFTER_HEADER(PyVarObject, ob_size));
	SHOW(PYTHON_OBJECT_LENGTH, AFTER_HEADER(PyASCIIObject, length));
	SHOW(PYTHON_STRING_HASH, AFTER_HEADER(PyASCIIObject, hash));
	SHOW(PYTHON_STRING_STATE, AFTER_HEADER(PyASCIIObject, state));
	SHOW(PYTHON_STRING_WIDTH, STATE_BITS(kind, 7) >> width_bit);
	SHOW(PYTHON_STRING_COMPACT, STATE_BITS(compact, 1) >> width_bit);
	SHOW(PYTHON_STRING_ASCII, STATE_BITS(ascii, 1) >> width_bit);
	SHOW(PYTHON_BYTES_TEXT, AFTER_HEADER(PyBytesObject, ob_sval));
	SHOW(PYTHON_TYPE_SIZES, AFTER_HEADER(PyTypeObject, tp_basicsize));
	return 0;
}
