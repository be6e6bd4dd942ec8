package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// client follows no redirect: a call may hold credentials meant for one address.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (h *Hook) post(ctx context.Context, call Call, answer, output io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.webhook.String(), bytes.NewReader(call.Input))
	if err != nil {
		return errors.New("the webhook's URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "berth")
	// A POST that meets a closing connection cannot safely be sent again.
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook did not answer: %w", errors.Unwrap(err)) // Without the URL.
	}
	defer response.Body.Close()
	body := io.LimitReader(response.Body, MaxAnswerBytes+1)
	if response.StatusCode/100 != 2 {
		_, _ = io.Copy(output, body) // The status is the failure to report.
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	if _, err := io.Copy(answer, body); err != nil {
		return fmt.Errorf("the webhook's answer broke off: %w", err)
	}
	return nil
}
