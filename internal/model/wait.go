package model

import "strings"

// WaitKind is what an attempt waits for. It is also the name of the signal that says that this may have come.
type WaitKind string

// WaitPlace is for a worker, a pool or the release of a hold.
const (
	WaitPlace    WaitKind = "placement"
	WaitTime     WaitKind = "time"
	WaitEvent    WaitKind = "event"
	WaitFile     WaitKind = "file"
	WaitQuery    WaitKind = "query"
	WaitDAG      WaitKind = "dag"
	WaitApproval WaitKind = "approval"
	WaitCall     WaitKind = "call"
)

// WaitKinds lists them all.
var WaitKinds = []WaitKind{WaitPlace, WaitTime, WaitEvent, WaitFile, WaitQuery, WaitDAG, WaitApproval, WaitCall}

// Noun completes "waiting for ...".
func (k WaitKind) Noun() string {
	return map[WaitKind]string{
		WaitPlace: "a worker, a pool or its turn", WaitTime: "its time", WaitEvent: "an event", WaitFile: "a file",
		WaitQuery: "a query's answer", WaitDAG: "another DAG", WaitApproval: "approval", WaitCall: "the called run",
	}[k]
}

// WaitKind follows from the attempt's topic.
func (a Attempt) WaitKind() WaitKind {
	switch start, _, _ := strings.Cut(strings.TrimPrefix(a.Topic, SensorTopicPrefix), ":"); {
	case a.Topic == "" && a.Phase == Parked:
		return WaitTime
	case a.Topic == "" || start == "room":
		return WaitPlace
	case start == "date":
		return WaitDAG
	case start == "run" || start == "return":
		return WaitCall
	default:
		return WaitKind(start)
	}
}

// Called is the run that the attempt of a call step has started, or "".
func (a Attempt) Called() string {
	if id, isCall := strings.CutPrefix(a.Topic, RunTopicPrefix); isCall {
		return id
	}
	return ""
}
