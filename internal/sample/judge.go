package sample

import (
	"slices"
	"time"
)

// mostIterations bounds a batch, should the work take no time at all.
const mostIterations = 1 << 20

// judge runs on rank 0. It sees all ranks' times and decides what comes next.
type judge struct {
	opts Options

	warm       bool
	iterations int // spent warming up
	spent      time.Duration

	seconds []float64 // one iteration's, for each sample
	slowest []int     // for each rank, how many samples it set
}

func (j *judge) next(last burst, ranks [][]time.Duration) burst {
	times := make([]time.Duration, last.Samples)
	setBy := make([]int, last.Samples)
	for i := range times {
		for rank := range ranks {
			if ranks[rank][i] > times[i] {
				times[i], setBy[i] = ranks[rank][i], rank
			}
		}
		j.spent += times[i]
	}
	if !j.warm {
		j.slowest = make([]int, len(ranks))
		return j.warmUp(last, max(slices.Min(times), 1))
	}
	for i, t := range times {
		j.seconds = append(j.seconds, t.Seconds()/float64(last.Iterations))
		j.slowest[setBy[i]]++
	}
	return j.sample(last)
}

// warmUp grows the batch until its quickest sample is long enough.
func (j *judge) warmUp(last burst, quickest time.Duration) burst {
	j.iterations += last.Samples * last.Iterations
	if quickest < j.opts.Shortest && last.Iterations < mostIterations {
		growth := min(int(j.opts.Shortest/quickest)+1, 64)
		return burst{Samples: 3, Iterations: min(last.Iterations*growth, mostIterations)}
	}
	if j.spent < warmLimit && (j.iterations < warmIterations || j.spent < warmTime) {
		wanted := max(warmIterations, int(warmTime/quickest))
		return burst{Samples: max(min(wanted, int(warmLimit/quickest)), 1), Iterations: last.Iterations}
	}
	j.warm, j.spent = true, 0
	samples := j.opts.Samples
	if samples == 0 {
		wanted := max(firstSamples, int(firstTime/quickest))
		samples = max(min(wanted, int(j.opts.Budget/quickest), MaxSamples), fewestSamples)
	}
	return burst{Samples: samples, Iterations: last.Iterations}
}

// sample doubles the number of samples until they suffice.
func (j *judge) sample(last burst) burst {
	s := summarise(j.seconds, j.opts.Tolerance)
	s.Iterations = last.Iterations
	if len(j.slowest) > 1 {
		s.SlowestRank = new(slices.Index(j.slowest, slices.Max(j.slowest)))
	}
	affordable := int(float64(s.Samples) * float64(j.opts.Budget-j.spent) / float64(max(j.spent, 1)))
	more := min(s.Samples, affordable, MaxSamples-s.Samples)
	if j.opts.Samples > 0 || s.Spread <= min(tight, j.opts.Tolerance) || more <= 0 {
		return burst{Summary: s}
	}
	return burst{Samples: more, Iterations: last.Iterations}
}
