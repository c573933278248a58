#include "bpf/arch/x86_64/unwind_step.h"
#include "tests/unit/usual_step_cases.h"

int main(void)
{
	return run_cases();
}
