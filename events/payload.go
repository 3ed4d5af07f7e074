package events

import (
	"fmt"
	"maps"
	"slices"
)

// Type names a kind of event. It is also a NATS subject token, so it has no dots.
type Type string

// The event types. Each has a payload of the same name.
const (
	TypeOperationStarted     Type = "OperationStarted"
	TypeDefinitionRecorded   Type = "DefinitionRecorded"
	TypeStepStarted          Type = "StepStarted"
	TypeObjectsAnnounced     Type = "ObjectsAnnounced"
	TypeObjectsAdopted       Type = "ObjectsAdopted"
	TypeDataKept             Type = "DataKept"
	TypeReleaseStatusChanged Type = "ReleaseStatusChanged"
	TypeStepWaiting          Type = "StepWaiting"
	TypeTroubleFound         Type = "TroubleFound"
	TypeTroubleCleared       Type = "TroubleCleared"
	TypeStepFinished         Type = "StepFinished"
	TypeRetriesExpired       Type = "RetriesExpired"
	TypeCancelRequested      Type = "CancelRequested"
	TypeOperationResumed     Type = "OperationResumed"
	TypeOperationSuperseded  Type = "OperationSuperseded"
	TypeOperationFinished    Type = "OperationFinished"
	TypeRecoveryBlocked      Type = "RecoveryBlocked"
	TypeRecordAdopted        Type = "RecordAdopted"
	TypeRemovalObserved      Type = "RemovalObserved"
	TypeSecretProjected      Type = "SecretProjected"
	TypeProjectionAbandoned  Type = "ProjectionAbandoned"
	TypeLedgerRestored       Type = "LedgerRestored"
	TypeRevisionObserved     Type = "RevisionObserved"
	TypeRescueRequested      Type = "RescueRequested"
	TypeRescueFinished       Type = "RescueFinished"
	TypePayloadPart          Type = "PayloadPart"
	TypeChangesRecorded      Type = "ChangesRecorded"
	TypeDriftFound           Type = "DriftFound"
	TypeDriftCleared         Type = "DriftCleared"
	TypeGenerationsAdopted   Type = "GenerationsAdopted"
	TypeHeadSigned           Type = "HeadSigned"
	TypeImagePushed          Type = "ImagePushed"
	TypeMovesAnnounced       Type = "MovesAnnounced"
	TypeRepositoryPushed     Type = "RepositoryPushed"
	TypeDeletionsRequested   Type = "DeletionsRequested"
	TypeInterruptionRecorded Type = "InterruptionRecorded"
)

// Payload is the data of one event type.
type Payload interface{ Type() Type }

var decoders = map[Type]func([]byte) (Payload, error){
	TypeOperationStarted:     decode[OperationStarted],
	TypeDefinitionRecorded:   decode[DefinitionRecorded],
	TypeStepStarted:          decode[StepStarted],
	TypeObjectsAnnounced:     decode[ObjectsAnnounced],
	TypeObjectsAdopted:       decode[ObjectsAdopted],
	TypeDataKept:             decode[DataKept],
	TypeReleaseStatusChanged: decode[ReleaseStatusChanged],
	TypeStepWaiting:          decode[StepWaiting],
	TypeTroubleFound:         decode[TroubleFound],
	TypeTroubleCleared:       decode[TroubleCleared],
	TypeStepFinished:         decode[StepFinished],
	TypeRetriesExpired:       decode[RetriesExpired],
	TypeCancelRequested:      decode[CancelRequested],
	TypeOperationResumed:     decode[OperationResumed],
	TypeOperationSuperseded:  decode[OperationSuperseded],
	TypeOperationFinished:    decode[OperationFinished],
	TypeRecoveryBlocked:      decode[RecoveryBlocked],
	TypeRecordAdopted:        decode[RecordAdopted],
	TypeRemovalObserved:      decode[RemovalObserved],
	TypeSecretProjected:      decode[SecretProjected],
	TypeProjectionAbandoned:  decode[ProjectionAbandoned],
	TypeLedgerRestored:       decode[LedgerRestored],
	TypeRevisionObserved:     decode[RevisionObserved],
	TypeRescueRequested:      decode[RescueRequested],
	TypeRescueFinished:       decode[RescueFinished],
	TypePayloadPart:          decode[PayloadPart],
	TypeChangesRecorded:      decode[ChangesRecorded],
	TypeDriftFound:           decode[DriftFound],
	TypeDriftCleared:         decode[DriftCleared],
	TypeGenerationsAdopted:   decode[GenerationsAdopted],
	TypeHeadSigned:           decode[HeadSigned],
	TypeClusterNamed:         decode[ClusterNamed],
	TypeDeletionsRequested:   decode[DeletionsRequested],
	TypeInterruptionRecorded: decode[InterruptionRecorded],
	TypeImagePushed:          decode[ImagePushed],
	TypeMovesAnnounced:       decode[MovesAnnounced],
	TypeRepositoryPushed:     decode[RepositoryPushed],
}

func decode[P Payload](data []byte) (Payload, error) {
	var p P
	err := unmarshal(data, &p)
	return p, err
}

// Types lists the event types that this version knows, sorted.
func Types() []Type { return slices.Sorted(maps.Keys(decoders)) }

// Unknown is the payload of an event type that a later version introduced.
type Unknown struct{ Name Type }

// Type returns the name that the event was stored under.
func (u Unknown) Type() Type { return u.Name }

// Payload decodes the event's data into a value of the payload type that
// matches its Type, or into [Unknown].
func (e Event) Payload() (Payload, error) {
	decoder, ok := decoders[e.Type]
	if !ok {
		return Unknown{Name: e.Type}, nil
	}
	p, err := decoder(e.Data)
	if err != nil {
		return nil, fmt.Errorf("decode event %d (%s): %w", e.Seq, e.Type, err)
	}
	return p, nil
}
