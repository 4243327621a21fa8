package runs

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rota/rota/dag"
	"github.com/rota/rota/internal/model"
	"github.com/rota/rota/internal/secrets/mask"
)

func (rt *runTx) beginEventWait(wait *dag.Wait, a *model.Attempt, scope *runScope) (reason string, err error) {
	a.Topic, reason = model.EventTopic(wait.Event, ""), "waiting for the event "+wait.Event
	if wait.Key == "" {
		return reason, nil
	}
	key, err := scope.text("wait.key", wait.Key)
	if err != nil {
		return "", err
	}
	if size := len(key.Text()); size == 0 || size > model.MaxEventKey {
		return "", model.StepErrorf("wait.key has %d bytes, and must have from 1 to %d", size, model.MaxEventKey)
	}
	// A sealed key cannot be in the topic, so every event of that name has the attempt look for it.
	if a.SealedTopic = rt.Vault.SealValue(key); !key.Sealed() {
		a.Topic = model.EventTopic(wait.Event, key.Text())
	}
	return reason + fmt.Sprintf(" with the key %q", key.ShownText()), nil
}

func (rt *runTx) eventArrival(name string, a model.Attempt) (_ model.Values, arrived bool, err error) {
	key, err := opened(rt.Vault.OpenValue(model.JSON(strings.TrimPrefix(a.Topic, model.EventTopic(name, ""))), a.SealedTopic))
	if err != nil {
		return nil, false, err
	}
	var event model.Event
	if key.Text() != "" {
		event, arrived, err = rt.tx.EventWithKey(name, key.Text())
	} else {
		event, arrived, err = rt.tx.EventSince(name, rt.run.CreatedAt, rt.run.EventID)
	}
	if !arrived || err != nil {
		return nil, false, err
	}
	outputs := model.Outputs{}
	if !event.PayloadDropped {
		outputs["payload"] = json.RawMessage(event.Payload)
	} else if rt.spec.ReadsOutput(a.Step, "payload") {
		return nil, false, model.StepErrorf("the event %s arrived at %s, and retention has since dropped its payload, which this DAG reads; send it again with a new key",
			name, model.Stamp(event.ReceivedAt.Time))
	}
	outputs.SetText("key", event.Key)
	return mask.Outputs(outputs, mask.Within(key)), true, nil
}
