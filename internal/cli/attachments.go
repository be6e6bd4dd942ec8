package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/attach"
	"github.com/berth/berth/internal/cli/client"
	"github.com/berth/berth/internal/server"
)

const operationsPath = "/v1/attachments/operations"

func attachmentsCommand() *cobra.Command {
	return group("attachments", "Attach volumes to nodes that Nova does not manage, and watch the queues",
		changeVolumesCommand(attach.Attach, "Attach volumes to a node"),
		changeVolumesCommand(attach.Detach, "Detach volumes from a node"),
		nodeVolumesCommand(), listOperationsCommand(), showOperationsCommand(), queuesCommand())
}

func changeVolumesCommand(action attach.Action, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use: string(action) + " NODE VOLUME...", Short: short, Args: cobra.MinimumNArgs(2),
		Long:    short + ", and wait. Each volume succeeds or fails alone; if any fails, the exit status is 1.",
		Example: "  berth attachments " + string(action) + " worker7 7c9e6679-7425-40de-944b-e07fc1f90ae7 --os-cloud admin",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	noWait := cmd.Flags().Bool("no-wait", false, "Return once the operations are accepted")
	var mode, connector string
	if action == attach.Attach {
		cmd.Flags().StringVar(&mode, "mode", "rw", "rw or ro")
		completeValues(cmd, "mode", "rw", "ro")
		cmd.Flags().StringVar(&connector, "connector", "",
			"JSON `file` that describes the node to Cinder (default: only its name)")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		common := api.NodeOperation{Node: args[0], Action: action, Mode: mode}
		if connector != "" {
			if err := readJSON(cmd, connector, &common.Connector); err != nil {
				return server.BadInput(fmt.Errorf("%s: %w", connector, err))
			}
		}
		bodies, err := nodeOperations(common, args[1:])
		if err != nil {
			return server.BadInput(err)
		}
		operations, err := submitAll(cmd.Context(), berth, bodies)
		if err == nil && !*noWait {
			err = awaitAll(cmd.Context(), berth, operations)
		}
		return reportOperations(out, operations, err)
	}
	return cmd
}

// nodeOperations checks all the operations, so that a typing error sends none.
func nodeOperations(body api.NodeOperation, volumes []string) (bodies []api.NodeOperation, _ error) {
	for _, body.VolumeID = range volumes {
		if err := body.Check(); err != nil {
			return nil, err
		}
		bodies = append(bodies, body)
	}
	return bodies, nil
}

// submitAll returns the operations that were accepted, also after an error.
func submitAll(ctx context.Context, berth *remote, bodies []api.NodeOperation) (operations []attach.Operation, _ error) {
	for _, body := range bodies {
		var operation attach.Operation
		if err := callWithRetries(ctx, berth, http.MethodPost, operationsPath, body, &operation); err != nil {
			return operations, fmt.Errorf("%s: %w", body.VolumeID, err)
		}
		operations = append(operations, operation)
	}
	return operations, nil
}

func awaitAll(ctx context.Context, berth *remote, operations []attach.Operation) error {
	wait := "?wait=" + min(berth.timeout/2, 30*time.Second).String()
	for i := range operations {
		for operation := &operations[i]; !operation.Finished(); {
			if err := callWithRetries(ctx, berth, http.MethodGet, operationsPath+"/"+url.PathEscape(operation.ID)+wait,
				nil, operation); err != nil {
				return err
			}
		}
	}
	return nil
}

// callWithRetries waits out a full queue or a change of leader, for up to --timeout.
func callWithRetries(ctx context.Context, berth *remote, method, path string, body, answer any) error {
	for deadline := time.Now().Add(berth.timeout); ; time.Sleep(time.Second) {
		err := berth.call(ctx, method, path, body, answer)
		if status := client.Status(err); status != http.StatusTooManyRequests &&
			status != http.StatusServiceUnavailable || time.Now().After(deadline) {
			return err
		}
	}
}

// reportOperations prints the operations, and returns cause or else whether any failed.
func reportOperations(out *output, operations []attach.Operation, cause error) error {
	if len(operations) > 0 {
		if err := printOperations(out, operations); err != nil {
			return err
		}
	}
	failed := slices.DeleteFunc(slices.Clone(operations), func(o attach.Operation) bool { return o.State != attach.Failed })
	if cause == nil && len(failed) > 0 {
		return fmt.Errorf("%d of %d operations failed", len(failed), len(operations))
	}
	return cause
}

func printOperations(out *output, operations []attach.Operation) error {
	return out.print(api.OperationsPage{Operations: operations}, func(w io.Writer) {
		printTable(w, "OPERATION\tTARGET\tACTION\tVOLUME\tSTATE\tDEVICE\tSAVED\tERROR", operations,
			func(o attach.Operation) []any {
				var message string
				if o.Error != nil {
					message = o.Error.Message
				}
				return []any{o.ID, o.Target.Name, o.Action, o.VolumeID, o.State, o.Device, o.Saved, message}
			})
	})
}
