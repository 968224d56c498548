// Package modeltest has only tests. One mixes the engine's operations with faults, and checks from the targets that nobody
// would be called by mistake. The other, in the files month_*, makes several calls at once under a profile with quotas and
// persons, and wants some serial order of those calls to give the same rows and the same quotas in a model.
//
// A run is many short episodes, each with its own seed, state and targets. The seed fixes an episode's choices, but not how
// its goroutines interleave. These variables change a run:
//
//	SLUICE_TEST_MODEL_FAULTS   how many faults to inject
//	SLUICE_TEST_MODEL_SEED     the seed of the first episode. Each later one takes the next number
//	SLUICE_TEST_MODEL_REPEAT   if set, every episode takes that same seed
//	SLUICE_TEST_POSTGRES_URL   adds a PostgreSQL target
//	SLUICE_TEST_KAFKA_BROKERS  one broker at 127.0.0.1, which takes the place of kfake if the number of faults is given
package modeltest
