package model

import "strings"

// The handlers of sensors: the waits that workers look after. Like ScriptHandler, they are no valid names.
const (
	FileSensor  = "(wait.file)"
	QuerySensor = "(wait.sql)"
)

// SensorTopicPrefix starts the topics of sensors.
const SensorTopicPrefix = "sensor:"

// A sensor's topic says what it waits for, and which of its group's workers are to look.
const (
	// LocalFileTopic is for a path, which may turn up on the disk of any worker.
	LocalFileTopic  = SensorTopicPrefix + string(WaitFile) + ":local"
	RemoteFileTopic = SensorTopicPrefix + string(WaitFile) + ":remote"
	QueryTopic      = SensorTopicPrefix + string(WaitQuery)
)

// IsSensing reports whether the attempt is a sensor's, and still waits.
func (a Attempt) IsSensing() bool {
	return a.Phase == Parked && strings.HasPrefix(a.Topic, SensorTopicPrefix)
}

// SensorHandler is that of an attempt which IsSensing.
func (a Attempt) SensorHandler() string {
	if a.Topic == QueryTopic {
		return QuerySensor
	}
	return FileSensor
}

// SensorTicket identifies a worker and a sensor's attempt. A look changes nothing, so it needs no claim.
type SensorTicket struct {
	Group   string `json:"group"`
	Worker  string `json:"worker"`
	Attempt int64  `json:"attempt"`
}

// SensorReport is what a worker has seen. Sending one twice does no harm.
type SensorReport struct {
	Ticket SensorTicket `json:"ticket"`
	// Reason says what is still awaited, if there is no Outcome.
	Reason string `json:"reason,omitempty"`
	// Quiet keeps the reason out of the run's log.
	Quiet   bool     `json:"quiet,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	Outputs Values   `json:"outputs,omitempty"`
}
