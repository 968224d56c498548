// Package kafka is the dialect of a Kafka topic, which takes a JSON object for each row.
package kafka
