// Package service connects an engine to its sources (Kafka, the inbox, staging tables and HTTP), and keeps them running.
package service
