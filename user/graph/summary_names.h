/*
 * What summary_roles.c knows of names. A list ends with NULL. A pattern is a whole text, or has a
 * '*' at its start, its end or both.
 */
#pragma once

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* clang-format off */

/* Files of code, without their directory. */
static const char *const *const libc_files = PATTERNS(
	"libc.so*", "libc-2*", "libc.musl*", "ld-linux*", "ld-musl*", "ld-2*", "libpthread*",
	"libm.so*", "libm-2*", "libdl*", "librt.so*", "libgcc_s*", "[vdso]", "linux-vdso*");
static const char *const *const runtime_files = PATTERNS(
	"python", "python2*", "python3*", "libpython*", "java", "libjvm.so", "libjli.so",
	"libjava.so", "libnio.so", "libnet.so", "node", "nodejs", "libnode*", "libuv.so*", "deno",
	"ruby", "ruby2*", "ruby3*", "ruby4*", "libruby*", "php", "php7*", "php8*", "php-fpm*",
	"php-cgi*", "libphp*", "opcache.so", "perl", "perl5*", "libperl*", "lua", "lua5*", "liblua*",
	"luajit*", "dotnet", "libcoreclr.so", "libclrjit.so", "libhostfxr.so", "libhostpolicy.so",
	"beam.smp", "wasmtime", "libwasmtime*", "_libwasmtime*");
static const char *const *const standard_files = PATTERNS("libstdc++*", "libc++*", "libstd-*");

/* Paths of shared libraries. */
static const char *const *const installed_libraries = PATTERNS(
	"/lib/*", "/lib64/*", "/usr/*", "/nix/store/*", "*-packages/*", "*/node_modules/*",
	"*/gems/*", "*conda*");
static const char *const *const runtime_modules = PATTERNS("*/lib-dynload/*", "*/jvm/*");

/* Paths of source files. A dependency may lie inside a standard library's directory. */
static const char *const *const dependency_sources = PATTERNS(
	"*-packages/*", "*/node_modules/*", "*/gems/*", "*/vendor/*", "*/vendor_ruby/*",
	"*cargo/registry/*", "*/.cargo/git/*", "*/pkg/mod/*", "/usr/share/php/*",
	"/usr/share/nodejs/*", "<__array_function__ *", "<attrs generated *", "<decorator-gen*");
static const char *const *const standard_sources = PATTERNS(
	"/rustc/*", "/rust/deps/*", "library/*", "/usr/src/rustc*", "/usr/include/*",
	"*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*", "/usr/lib/go*", "/usr/share/go-*",
	"/usr/local/go/*", "*/lib/python3*", "*/lib64/python3*", "<frozen *", "node:*",
	"*/lib/ruby/*", "<internal:*");
/* An installed program's first script only calls its package, and must not take all its time. */
static const char *const *const launcher_sources = PATTERNS("*/bin/*", "bin/*");

/* Functions. */
static const char *const *const runtime_functions = PATTERNS(
	"runtime.*", "internal/runtime/*", "internal/cpu.*", "Builtins_*");
static const char *const *const standard_functions = PATTERNS(
	"std::*", "__gnu_cxx::*", "operator new*", "operator delete*", "core::*", "alloc::*",
	"hashbrown::*", "__rust_*", "__rdl_*", "__rustc::*",
	"runtime/*", "internal/*", "syscall.*", "sync.*", "sync/*", "os.*", "io.*",
	"net.*", "net/*", "fmt.*", "time.*", "sort.*", "strings.*", "strconv.*", "bytes.*",
	"bufio.*", "reflect.*", "regexp.*", "encoding/*", "crypto/*", "compress/*", "math.*",
	"java.*", "java/*", "Ljava/*", "javax.*", "jdk.*", "jdk/*", "Ljdk/*", "sun.*", "sun/*",
	"Lsun/*", "kotlin.*", "scala.*", "clojure.*");
static const char *const *const dependency_functions = PATTERNS(
	"tokio::*", "mio::*", "futures_*", "rayon*", "crossbeam*", "parking_lot*", "boost::*",
	"absl::*", "org.springframework.*", "org.apache.*", "org.eclipse.*", "org.hibernate.*",
	"io.netty.*", "com.fasterxml.*", "com.google.common.*", "kotlinx.*");
/* For input that does not say which frames are the kernel's. */
static const char *const *const kernel_entries = PATTERNS(
	"entry_SYSCALL_*", "do_syscall_64", "asm_exc_*", "asm_sysvec_*", "asm_common_interrupt",
	"el0t_64_*", "ret_from_fork*", "__schedule");
static const char *const *const system_call_entries = PATTERNS(
	"__x64_sys_*", "__arm64_sys_*", "__se_sys_*", "__do_sys_*", "__ia32_sys_*");

static const char *const *const kernel_plumbing = PATTERNS(
	"entry_SYSCALL_*", "do_syscall_64", "x64_sys_call", "el0*", "do_el0_svc*", "invoke_syscall*",
	"ret_from_fork*", "kthread", "__schedule", "schedule", "schedule_*", "io_schedule*",
	"preempt_schedule*", "__cond_resched", "finish_task_switch*", "context_switch",
	"__switch_to*", "_raw_spin_unlock*", "__bpf_trace_*", "bpf_trace_run*", "perf_trace_*",
	"__traceiter_*");
static const char *const *const user_plumbing = PATTERNS(
	/* The starts of processes, threads and signal handlers. */
	"_start", "_start_c", "__libc_start_*", "libc_start_main_stage2", "start_thread", "clone",
	"clone3", "__clone*", "__GI___clone*", "thread_start", "__restore_rt", "_dl_start_user",
	"execute_native_thread_routine", "std::thread::_*", "std::__invoke*", "*@plt",
	"std::rt::*", "std::panic*", "std::sys::backtrace::*", "std::sys_common::backtrace::*",
	"core::ops::function::*", "*::thread_start", "runtime.goexit*", "runtime.main",
	"runtime.mstart*", "runtime.mcall*", "runtime.systemstack*", "runtime.rt0_go*",
	/* CPython */
	"_PyEval_*", "PyEval_Eval*", "_TAIL_CALL_*", "Py_BytesMain", "Py_RunMain", "pymain_*",
	"_PyRun_*", "PyRun_*", "pyrun_*", "run_mod*", "run_eval_code_obj*", "PyObject_Call*",
	"_PyObject_Call*", "_PyObject_FastCall*", "_PyObject_MakeTpCall", "PyObject_Vectorcall*",
	"_PyObject_Vectorcall*", "PyVectorcall_*", "_PyVectorcall_*", "_PyFunction_Vectorcall",
	"cfunction_*", "method_vectorcall*", "object_vacall*", "slot_tp_*", "pythread_wrapper*",
	"Thread._bootstrap*", "_run_module_as_main", "_run_code",
	/* HotSpot */
	"Interpreter", "call_stub", "StubRoutines*", "I2C/C2I*", "vtable stub*", "itable stub*",
	"JavaCalls::*", "JavaMain", "ThreadJavaMain", "jni_invoke_*", "jni_CallStatic*",
	"thread_native_entry", "Thread::call_run", "JavaThread::run", "JavaThread::thread_main*",
	"java.lang.Thread.run*", "java.lang.invoke.*", "jdk.internal.reflect.*", "*$$Lambda*",
	/* V8 */
	"Builtins_Interpreter*", "Builtins_JSEntry*", "Builtins_JSRunMicrotasks*", "Builtins_CEntry*",
	"Builtins_Call*", "Builtins_Baseline*", "Builtin:*", "BytecodeHandler:*",
	"v8::internal::Execution::*", "v8::Function::Call", "node::Start*",
	"Builtins_Construct*", "Builtins_JSConstruct*", "Builtins_JSBuiltinsConstruct*",
	/* Ruby, PHP, Perl and Lua */
	"vm_exec*", "rb_vm_exec", "vm_call_*", "vm_sendish*", "vm_yield*", "rb_yield*",
	"rb_ec_exec_node", "ruby_run_node", "execute_ex", "zend_execute*", "ZEND_*",
	"php_execute_script*", "do_cli", "Perl_runops_*", "perl_run", "Perl_pp_entersub",
	"luaV_execute", "luaD_*", "lua_pcall*", "lua_cpcall", "lua_call*", "lj_BC_*", "lj_vm_*");

static const char *const *const anonymous_functions = PATTERNS(
	"*{closure*", "*{lambda(*", "*<locals>*", "*comp>", "*<genexpr>", "*<lambda>", "block in *",
	"block (*", "*.func1*", "*.func2*", "*.func3*");

static const struct {
	const char *words;
	const char *const *functions;
} activities[] = {
	{ "page faults", PATTERNS("asm_exc_page_fault", "exc_page_fault", "do_mem_abort") },
	{ "interrupts", PATTERNS("asm_sysvec_*", "asm_common_interrupt", "el0_interrupt") },
	{ "process exit", PATTERNS("[exit]") },
	{ "process start", PATTERNS("[exec]", "_dl_start", "_dl_init") },
	{ "runtime start-up", PATTERNS("Py_InitializeFromConfig", "Threads::create_vm", "ruby_setup",
				       "php_module_startup") },
	{ "imports", PATTERNS("_find_and_load", "PyImport_ImportModuleLevelObject",
			      "rb_require_string*") },
	{ "garbage collection", PATTERNS(
		"gc_collect_main*", "_PyGC_Collect*", "runtime.gcBgMarkWorker*",
		"runtime.gcAssistAlloc*", "runtime.bgsweep", "WorkerThread::run", "GangWorker::*",
		"ConcurrentGCThread::run", "VM_G1*", "VM_GenCollect*", "VM_ParallelGC*",
		"v8::internal::Heap::CollectGarbage", "v8::internal::ConcurrentMarking::*",
		"v8::internal::ScavengerCollector::*", "gc_start*", "gc_marks*", "gc_sweep*",
		"(garbage collection)", "zend_gc_collect_cycles") },
	{ "JIT compilation", PATTERNS("CompileBroker::invoke_compiler_on_method",
				      "v8::internal::OptimizedCompilationJob::*") },
	{ "the global interpreter lock", PATTERNS("take_gil*", "gvl_acquire*",
						  "thread_sched_wait_running_turn") },
	{ "a monitor lock", PATTERNS("ObjectMonitor::enter*") },
};

static const char *const *const idle_functions = PATTERNS(
	"accept", "accept4", "__libc_accept*", "pause", "sigwait*", "sigtimedwait", "sigsuspend",
	"pthread_join*", "__pthread_clockjoin_ex", "wait", "wait3", "wait4", "waitpid", "waitid",
	"uv__io_poll", "uv_run", "event_base_loop", "g_main_context_iterat*", "blas_thread_server",
	"tokio::runtime::park::*", "tokio::runtime::scheduler::*::park*", "runtime.findRunnable",
	"runtime.findrunnable", "runtime.stopm", "runtime.stoplockedm", "runtime.sysmon",
	"*ThreadPoolExecutor.getTask", "*ForkJoinPool.awaitWork", "Thread.join", "Thread#join",
	"java.lang.Thread.join", "*Selector.select");
static const char *const *const kernel_input_waits = PATTERNS("*pipe_read", "n_tty_read");

/* Words of a function's name, in lower case. */
static const char *const *const lock_words = PATTERNS(
	"lock", "mutex", "rwlock", "rdlock", "wrlock", "timedlock", "lwlock", "flock", "spinlock",
	"semaphore", "acquire");
static const char *const *const sleep_words = PATTERNS("sleep", "usleep", "msleep", "nanosleep");
static const char *const *const wrapper_words = PATTERNS("futex", "syscall");
static const char *const *const input_words = PATTERNS(
	"read", "readline", "recv", "recvbuf", "recvfrom", "recvmsg", "receive", "getbyte", "getline",
	"fgets", "socket");
static const char *const *const reply_words = PATTERNS("reply", "response", "result", "answer");
static const char *const *const event_words = PATTERNS(
	"wait", "timedwait", "clockwait", "await", "latch", "park", "cond", "condvar", "poll", "ppoll",
	"epoll", "select", "pselect", "queue", "dequeue", "receiver");
static const char *const *const loop_words = PATTERNS(
	"main", "loop", "mainloop", "worker", "thread", "serve", "events", "idle", "launcher", "pool",
	"cycle", "listen", "listener");

/* clang-format on */
