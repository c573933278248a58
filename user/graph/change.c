#include "graph/change.h"

#include <math.h>

bool comparison_knows_noise(const struct comparison *comparison)
{
	return comparison->before->total.count && comparison->after->total.count;
}

/* Stacks that were walked, where each stands for equally many samples. Otherwise fewer. */
static double effective_count(struct tally tally)
{
	double count = (double)tally.count;

	return count * count / (count + tally.thinning_variance);
}

/* The number of samples is taken as Poisson, and their weights as equal. */
static double weight_variance(struct tally tally)
{
	return tally.count ? pow((double)tally.weight, 2) / effective_count(tally) : 0;
}

static double share_variance(struct tally part, struct tally total)
{
	double share = (double)part.weight / (double)total.weight;

	return (pow(1 - share, 2) * weight_variance(part) +
		pow(share, 2) * weight_variance(tally_minus(total, part))) /
	       pow((double)total.weight, 2);
}

/*
 * The pooled variance of two proportions holds for few samples, but not for a part whose samples
 * weigh more than the others, as long waits do. The sum of the two variances is the reverse.
 */
static double difference_variance(const struct comparison *comparison, const struct change *change)
{
	struct tally first = comparison->before->total, second = comparison->after->total;

	if (comparison->absolute)
		return (weight_variance(change->before) + weight_variance(change->after)) /
		       pow((double)first.weight, 2);

	double first_count = (double)first.count, second_count = (double)second.count;
	double pooled = ((double)change->before.count + (double)change->after.count) /
			(first_count + second_count);

	return fmax(pooled * (1 - pooled) *
			    (1 / effective_count(first) + 1 / effective_count(second)),
		    share_variance(change->before, first) + share_variance(change->after, second));
}

static int64_t after_scale(const struct comparison *comparison)
{
	const struct selection *before = comparison->before;

	/* Where the filter left nothing before, all that it leaves after is new. */
	return (comparison->absolute && before->total.weight ? before : comparison->after)
		->total.weight;
}

struct change change_between(const struct comparison *comparison, struct tally before,
			     struct tally after)
{
	struct change change = { before, after };
	int64_t first = comparison->before->total.weight, second = after_scale(comparison);

	/* Subtracting whole numbers first keeps a change of exactly 5 from exceeding 5. */
	if (first && second)
		change.points = 100 *
				(double)((__int128)after.weight * first -
					 (__int128)before.weight * second) /
				((double)first * (double)second);
	else
		change.points = percent_of(after.weight, second) - percent_of(before.weight, first);
	if (comparison_knows_noise(comparison))
		change.within_noise =
			fabs(change.points) / 100 <=
			NOISE_STANDARD_ERRORS * sqrt(difference_variance(comparison, &change));
	return change;
}

double change_bound(const struct comparison *comparison, struct tally before, struct tally after)
{
	return fmax(percent_of(before.weight, comparison->before->total.weight),
		    percent_of(after.weight, after_scale(comparison)));
}

int change_compare(const struct change *a, const struct change *b)
{
	double ours = fabs(a->points), theirs = fabs(b->points);

	return (ours < theirs) - (ours > theirs) ?:
						   (a->points < b->points) - (a->points > b->points);
}
