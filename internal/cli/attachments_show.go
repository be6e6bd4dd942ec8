package cli

import (
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/attach"
)

func showOperationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show OPERATION...", Short: "Show operations; the exit status is 1 if one has failed",
		Args:    cobra.MinimumNArgs(1),
		Example: "  berth attachments show --wait 019b5542-3f1e-7c4a-9d0e-1f7a4c2b9e11",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	wait := cmd.Flags().Bool("wait", false, "Wait until they have finished")
	cmd.RunE = func(cmd *cobra.Command, ids []string) (err error) {
		operations := make([]attach.Operation, len(ids))
		for i, id := range ids {
			if err := berth.call(cmd.Context(), http.MethodGet, operationsPath+"/"+url.PathEscape(id), nil,
				&operations[i]); err != nil {
				return err
			}
		}
		if *wait {
			err = awaitAll(cmd.Context(), berth, operations)
		}
		return reportOperations(out, operations, err)
	}
	return cmd
}

func listOperationsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List operations, oldest first", Args: cobra.NoArgs,
		Example: "  berth attachments list --target worker7 --state failed",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	target := cmd.Flags().String("target", "", "Only those of this node, or of the server with this id")
	volume := cmd.Flags().String("volume", "", "Only those of the volume with this id")
	state := cmd.Flags().String("state", "", "Only those that are queued, running, succeeded or failed")
	completeValues(cmd, "state", "queued", "running", "succeeded", "failed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var operations []attach.Operation
		query := url.Values{"target": {*target}, "volume_id": {*volume}, "state": {*state}}
		if err := eachPage(cmd.Context(), berth, operationsPath, query, func(page *api.OperationsPage) string {
			operations = append(operations, page.Operations...)
			return page.NextMarker
		}); err != nil {
			return err
		}
		return printOperations(out, operations)
	}
	return cmd
}

func nodeVolumesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "volumes NODE", Short: "List the volumes of a node", Args: cobra.ExactArgs(1),
		Example: "  berth attachments volumes worker7",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return getAndPrint(berth, out, "/v1/attachments/nodes/"+url.PathEscape(args[0]), printNodeVolumes)
	}
	return cmd
}

func printNodeVolumes(w io.Writer, answer *map[string][]api.NodeVolume) {
	printTable(w, "VOLUME\tPHASE\tMODE\tDEVICE\tATTACHMENT", (*answer)["volumes"], func(v api.NodeVolume) []any {
		return []any{v.VolumeID, v.Phase, v.Mode, v.Device, v.AttachmentID}
	})
}

func queuesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "queues", Short: "List the targets that have work, the deepest queue first", Args: cobra.NoArgs,
		Example: "  berth attachments queues -o json",
	}
	berth, out := newRemote(cmd), newOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return getAndPrint(berth, out, "/v1/attachments/queues", printQueues)
	}
	return cmd
}

func printQueues(w io.Writer, answer *map[string][]attach.Status) {
	printTable(w, "KIND\tTARGET\tWAITING\tRUNNING\tSINCE", (*answer)["queues"], func(q attach.Status) []any {
		var since string
		if q.Depth > 0 {
			since = cell(q.WaitingSince)
		}
		return []any{q.Target.Kind, q.Target.Name, q.Depth, q.Running, since}
	})
}
