package cli

import (
	"log/slog"
	"time"

	"github.com/eegstream/eegstream/internal/bus"
)

// Kafka holds the flags of every command that uses a broker.
type Kafka struct {
	Brokers     []string `help:"Brokers to start from." default:"127.0.0.1:9092" placeholder:"HOST:PORT"`
	TopicPrefix string   `help:"Prefix of every topic and consumer group." default:"eeg"`

	Partitions      int           `help:"Partitions of a topic that has to be created." default:"8"`
	Replication     int           `help:"Replicas of a topic that has to be created (default: the broker's)." placeholder:"N"`
	Retention       time.Duration `help:"Retention of a topic that has to be created; negative keeps for ever (default: the broker's)." placeholder:"DURATION"`
	MaxMessageBytes int           `help:"Size limit of a topic that has to be created, or whose limit cannot be read (default: the broker's, or 1 MiB)." placeholder:"N"`
}

// Config returns the flags' meaning. Requests give up after timeout, or after
// the default if it is zero.
func (k Kafka) Config(log *slog.Logger, timeout time.Duration) (bus.Config, error) {
	return bus.Config{
		Brokers: k.Brokers, TopicPrefix: k.TopicPrefix,
		Partitions: k.Partitions, Replication: k.Replication, Retention: k.Retention, MaxMessageBytes: k.MaxMessageBytes,
		Timeout: timeout, Logger: log,
	}, nil
}
