/* The native method of JavaCases.java, which works for a while and then calls Java again. */
#include <jni.h>

static __attribute__((noinline)) void native_work(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		;
}

JNIEXPORT void Java_JavaCases_callBack(JNIEnv *jni, jclass class, jint rounds);

void Java_JavaCases_callBack(JNIEnv *jni, jclass class, jint rounds)
{
	jmethodID method = (*jni)->GetStaticMethodID(jni, class, "calledBack", "(I)V");

	/* Interpreted, a round of Java takes up to 80 times as long. */
	native_work(3 * rounds);
	(*jni)->CallStaticVoidMethod(jni, class, method, rounds);
	(*jni)->ExceptionCheck(jni);
}
