// Package clustertest has only tests. They run clusters of sluice serve processes, break them, and check the outcome
// through the API and in the sinks.
//
// By default the brokers are kfake's, and the sinks are folders. These flags change a run:
//
//	-real          use Apache Kafka and PostgreSQL, and the default session timeout
//	-fault-seed N  the seed of the random faults. It fixes their order, but not what the clients do meanwhile
//	-artifacts     keep the nodes' logs, and the picture of a history that is not linearizable
//
// So do these variables:
//
//	SLUICE_TEST_CLUSTER_FAULTS  how many random faults to inject, and how many leaders the quotas must outlast
//	SLUICE_TEST_KAFKA_CLUSTER   for -real: the HOME of three brokers from .ci/kafka/broker.sh, which nothing else may be using
//	SLUICE_TEST_KAFKA_JARS      for -real: their JARS
//	SLUICE_TEST_POSTGRES_URL    for -real: a server on which the tests may create databases
package clustertest
