// Package broker connects to a Kafka cluster. The Kafka sink and the Kafka source both use it.
package broker
