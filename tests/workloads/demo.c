/* What `make demo` profiles: a small search engine that indexes made-up text and queries it. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEP static __attribute__((noinline))
#define SECONDS 3
#define WORDS 20000
#define WORD_SIZE 8
#define TEXT_SIZE (WORDS * WORD_SIZE)

typedef char word[WORD_SIZE];

static word words[WORDS];
static unsigned char text[TEXT_SIZE];
static uint32_t checksums;
static int matches;

/* Called from two places, so that the graph has callers to tell apart. */
STEP uint32_t checksum(const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint32_t sum = 0;

	for (size_t i = 0; i < size; i++) {
		sum ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			sum = (sum >> 1) ^ (sum & 1 ? 0xedb88320 : 0);
	}
	return sum;
}

STEP void fetch_document(int source)
{
	for (int pass = 0; pass < 4; pass++) {
		if (read(source, text, sizeof(text)) < 0)
			abort();
	}
	checksums += checksum(text, sizeof(text));
}

STEP void split_words(void)
{
	for (int i = 0; i < WORDS; i++) {
		for (int letter = 0; letter < WORD_SIZE - 1; letter++)
			words[i][letter] = 'a' + text[i * WORD_SIZE + letter] % 26;
	}
}

/* Not libc's strcmp() and qsort(), whose insides have no names without its debug symbols. */
STEP int compare_words(const void *left, const void *right)
{
	const char *a = left, *b = right;

	while (*a && *a == *b)
		a++, b++;
	return *a - *b;
}

STEP void sort_words(void)
{
	for (int gap = WORDS / 3; gap; gap = gap == 2 ? 1 : gap * 4 / 9) {
		for (int i = gap; i < WORDS; i++) {
			word moved;
			int place = i;

			memcpy(moved, words[i], WORD_SIZE);
			for (; place >= gap && compare_words(words[place - gap], moved) > 0;
			     place -= gap)
				memcpy(words[place], words[place - gap], WORD_SIZE);
			memcpy(words[place], moved, WORD_SIZE);
		}
	}
}

STEP void build_index(void)
{
	split_words();
	sort_words();
	checksums += checksum(words, sizeof(words) / 2);
}

STEP int edit_distance(const char *from, const char *to)
{
	int row[WORD_SIZE] = { 0, 1, 2, 3, 4, 5, 6, 7 };

	for (int i = 1; i < WORD_SIZE; i++) {
		int diagonal = row[0]++;

		for (int j = 1; j < WORD_SIZE; j++) {
			int replace = diagonal + (from[i - 1] != to[j - 1]);
			int insert = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = replace < insert ? replace : insert;
		}
	}
	return row[WORD_SIZE - 1];
}

STEP void search_fuzzy(const char *query)
{
	for (int i = 0; i < WORDS; i++)
		matches += edit_distance(words[i], query) <= 3;
}

STEP void search_exact(const char *query)
{
	matches += bsearch(query, words, WORDS, sizeof(word), compare_words) != NULL;
}

STEP int answer_queries(void)
{
	int queries = 0;

	for (; queries < WORDS / 2; queries++) {
		search_exact(words[queries * 7919 % WORDS]);
		if (queries % 4000 == 0)
			search_fuzzy(words[queries]);
	}
	return queries;
}

int main(void)
{
	int source = open("/dev/urandom", O_RDONLY);
	int queries = 0;

	while (clock() < SECONDS * CLOCKS_PER_SEC) {
		fetch_document(source);
		build_index();
		queries += answer_queries();
	}
	printf("demo: %d queries, %d matches, checksum %08x\n", queries, matches, checksums);
	return 0;
}
