package query

import (
	"context"
	"errors"
)

type logSelection struct{}

func (homeSource) operations(context.Context, logSelection, int) ([]*Operation, eventLog, error) {
	return nil, nil, errors.ErrUnsupported
}

func (fleetSource) operations(context.Context, logSelection, int) ([]*Operation, eventLog, error) {
	return nil, nil, errors.ErrUnsupported
}
