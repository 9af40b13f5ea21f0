package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// maxConversion is for a list, all of whose objects the API server sends in one review.
const maxConversion = largestWork

// conversionBudget shares the lanes of large reviews, so that both fit in the Pod together. It never
// shares that of ordinary reviews. They may be waiting for a cache, whose list is waiting for a conversion.
func conversionBudget(work budget) budget {
	return append(budget{newLane(mib, 4*mib)}, work[1:]...)
}

// workToConvert estimates the memory for a list: its text, and a few copies of one object at a time.
func workToConvert(length int64) int {
	const largestObject = 3 * mib
	if length < 0 || length > maxConversion {
		return maxConversion
	}
	return int(length + 4*min(length, largestObject))
}

// convert answers a ConversionReview. An object that cannot be converted is a failure within the reply.
func (h *handler) convert(w http.ResponseWriter, r *http.Request, x *exchange, in *intake) *refusal {
	ctx, cancel := context.WithDeadline(r.Context(), in.deadline)
	defer cancel()
	size := workToConvert(r.ContentLength)
	var ok bool
	if in.work, ok = h.conversions.laneFor(size).take(ctx, size, in.waitUntil); !ok {
		return busy(in.source)
	}

	request, err := conversion.ReadRequest(http.MaxBytesReader(w, io.NopCloser(in.source), maxConversion))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return refuse(http.StatusRequestEntityTooLarge, "the objects to convert are larger than %d MiB together: list them in pages", maxConversion/mib)
	} else if err != nil {
		return &refusal{http.StatusBadRequest, err}
	}
	x.conversion, x.Outcome = request, Converted
	response := &conversion.Response{UID: request.UID, Objects: request.Objects, Result: conversion.Result{Status: conversion.Success}}
	for i := range request.Objects {
		// In place, so that a long list is in memory only once.
		if request.Objects[i], x.failure = x.convertOne(ctx, request.Objects[i]); x.failure != nil {
			x.Outcome, response.Objects = Failed, nil
			response.Result = conversion.Result{Status: "Failure", Message: x.failure.Error()}
			break
		}
	}
	w.Header().Set("Content-Type", "application/json")
	// This fails only if the client has gone.
	_ = json.MarshalWrite(w, conversion.Review{APIVersion: conversion.APIVersion, Kind: conversion.ReviewKind, Response: response}, jsontext.AllowInvalidUTF8(true))
	return nil
}

func (x *exchange) convertOne(ctx context.Context, text conversion.Object) (conversion.Object, error) {
	object, err := review.ParseStored(string(text))
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	have := target.Of(object.Get("apiVersion").Text(), object.Get("kind").Text())
	want := target.Of(x.conversion.DesiredAPIVersion, have.Kind)
	kind := dispatch.Conversions(x.table.Webhooks()).Find(have.Group, have.Kind)
	if kind == nil || want.Group != have.Group {
		return nil, fmt.Errorf("this program has no conversion of %.63s from %.253s to %.253s", have.Kind, have.APIVersion(), want.APIVersion())
	}
	x.Target = kind.Group + "/" + kind.Kind
	converted, err := kind.Convert(ctx, object, want.Version)
	if err != nil {
		// One object fails a whole list, so its reader must learn which.
		return nil, fmt.Errorf("%s %.253q in %.63q: %w", kind.Kind, object.Get("metadata", "name").Text(), object.Get("metadata", "namespace").Text(), err)
	}
	return converted.JSON(), nil
}
