/* Multiplies matrices with OpenBLAS, whose kernels are 12 MB of assembly without CFI. */
#include "spin.h"

#define N 300
#define ROW_MAJOR 101
#define NOT_TRANSPOSED 111

void cblas_dgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, double alpha,
		 const double *a, int lda, const double *b, int ldb, double beta, double *c,
		 int ldc);

static double factor[N * N], product[N * N];

NOINLINE void job(void)
{
	while (thread_seconds() < 0.3)
		cblas_dgemm(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, N, N, N, 1, factor, N,
			    factor, N, 0, product, N);
}

int main(void)
{
	job();
	return 0;
}
