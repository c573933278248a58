/* A Node addon: callBack(f) works, and then calls f. Node-API's interface is stable. */
#include <stddef.h>

typedef void *napi_env, *napi_value, *napi_callback_info;
typedef napi_value napi_callback(napi_env, napi_callback_info);

int napi_create_function(napi_env, const char *, size_t, napi_callback *, void *, napi_value *);
int napi_get_cb_info(napi_env, napi_callback_info, size_t *, napi_value *, napi_value *, void **);
int napi_call_function(napi_env, napi_value, napi_value, size_t, napi_value *, napi_value *);

__attribute__((noinline)) void addon_work(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

napi_value addon_call_back(napi_env env, napi_callback_info info)
{
	napi_value function, receiver, result = NULL;
	size_t count = 1;

	napi_get_cb_info(env, info, &count, &function, &receiver, NULL);
	addon_work();
	napi_call_function(env, receiver, function, 0, NULL, &result);
	return result;
}

napi_value napi_register_module_v1(napi_env env, napi_value exports)
{
	napi_create_function(env, "callBack", -1, addon_call_back, NULL, &exports);
	return exports;
}
