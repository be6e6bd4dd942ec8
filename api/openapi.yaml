openapi: 3.0.3
info:
  title: Berth
  version: "1"
  description: |
    Berth places workloads next to their data.

    In a request, an unknown or repeated key is an error, and a null field counts as absent. Answers may gain fields.
    A body may have 8 MiB. Every answer has the header X-OpenStack-Request-ID.

    On OpenStack a caller needs a Keystone token with a role that the `access` settings name; elsewhere, `server.token`.
    With neither, Berth listens on loopback only and asks for no token.
servers:
  - url: /
security:
  - token: []
  - bearer: []
  - {}

paths:
  /v1/schedule:
    post:
      operationId: schedule
      tags: [placement]
      summary: Choose hosts for one or more instances, and claim them unless it is a dry run
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ScheduleRequest"}
            example: {flavor: {vcpus: 2, memory_mb: 4096}, dry_run: true}
      responses:
        "200":
          description: Placed
          content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}
        "409":
          description: "`no_valid_host`, with `filters`; or `conflict`, as an instance has a claim for a different request"
          content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/claims:
    get:
      operationId: listClaims
      tags: [placement]
      summary: A page of claims, in id order
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/marker"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/project_id"
      responses:
        "200":
          description: At most 1000
          content:
            application/json:
              schema:
                type: object
                required: [claims]
                properties:
                  claims: {type: array, items: {$ref: "#/components/schemas/Claim"}}
                  next_marker: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/claims/{instance_id}:
    parameters:
      - {name: instance_id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    get:
      operationId: getClaim
      tags: [placement]
      summary: One claim
      responses:
        "200":
          description: The claim
          content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteClaim
      tags: [placement]
      summary: Free all that an instance holds
      parameters:
        - {name: move, in: query, description: Free only what its move holds, schema: {type: boolean}}
      responses:
        "204": {description: Freed}
        default: {$ref: "#/components/responses/Error"}
  /v1/nova/select:
    post:
      operationId: selectForNova
      tags: [placement]
      summary: Judge Nova's candidates, for the shim in nova-scheduler
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ShimQuestion"}}}
      responses:
        "200":
          description: A refusal is 200 too
          content: {application/json: {schema: {$ref: "#/components/schemas/ShimAnswer"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cinder/select:
    post:
      operationId: selectForCinder
      tags: [placement]
      summary: Choose a pool and hold its room, for the plug-in in cinder-scheduler
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PoolQuestion"}}}
      responses:
        "200":
          description: A refusal is 200 too
          content: {application/json: {schema: {$ref: "#/components/schemas/PoolAnswer"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/decisions:
    get:
      operationId: listDecisions
      tags: [reports]
      summary: The recent decisions of all replicas
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/marker"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/project_id"
        - $ref: "#/components/parameters/outcome"
        - $ref: "#/components/parameters/dry_run"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/sequence"
        - $ref: "#/components/parameters/server_id"
        - $ref: "#/components/parameters/server_name"
        - $ref: "#/components/parameters/request_id"
        - $ref: "#/components/parameters/cause"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses:
        "200": {$ref: "#/components/responses/Decisions"}
        default: {$ref: "#/components/responses/Error"}
  /v1/decisions/{id}:
    get:
      operationId: findDecisions
      tags: [reports]
      summary: The recent decisions on one instance or request
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/marker"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/project_id"
        - $ref: "#/components/parameters/outcome"
        - $ref: "#/components/parameters/dry_run"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/sequence"
        - $ref: "#/components/parameters/server_id"
        - $ref: "#/components/parameters/server_name"
        - $ref: "#/components/parameters/request_id"
        - $ref: "#/components/parameters/cause"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses:
        "200": {$ref: "#/components/responses/Decisions"}
        default: {$ref: "#/components/responses/Error"}
  /v1/refusals:
    get:
      operationId: groupRefusals
      tags: [reports]
      summary: The requests that were not placed, grouped by cause; by default those of the last 24 hours
      parameters:
        - $ref: "#/components/parameters/project_id"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses:
        "200":
          description: At most 100 causes, the most frequent first
          content: {application/json: {schema: {$ref: "#/components/schemas/Refusals"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/refusals/own:
    get:
      operationId: ownRefusals
      tags: [reports]
      summary: Why a server of the token's project was refused. It needs no role, and names no host or pool
      parameters:
        - name: of
          in: query
          required: true
          description: A server's name, or the id of a server or a request
          schema: {$ref: "#/components/schemas/Name"}
      responses:
        "200":
          description: At most 20, newest first
          content: {application/json: {schema: {$ref: "#/components/schemas/OwnRefusals"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/shadow:
    get:
      operationId: summarizeShadowMode
      tags: [reports]
      summary: How Berth's choices compare with Nova's in shadow mode; by default in the last 24 hours
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/marker"
        - $ref: "#/components/parameters/project_id"
        - $ref: "#/components/parameters/cause"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses:
        "200":
          description: The counts, and at most 100 servers on which Berth would have differed
          content: {application/json: {schema: {$ref: "#/components/schemas/ShadowSummary"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/explain:
    get:
      operationId: explain
      tags: [reports]
      summary: The recent decisions on a server or request, with the server's present state
      parameters:
        - name: of
          in: query
          required: true
          description: A server's name, or the id of a server, claim or request
          schema: {$ref: "#/components/schemas/Name"}
      responses:
        "200":
          description: At most 100 decisions, newest first
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/locality:
    get:
      operationId: getLocality
      tags: [reports]
      summary: The servers that are away from their volumes
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/marker"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/project_id"
        - {name: all, in: query, description: List every server that has a volume, schema: {type: boolean}}
        - {name: refresh, in: query, description: Read the cloud now, schema: {type: boolean}}
      responses:
        "200":
          description: At most 1000 servers, in id order, and a summary of the whole cloud
          content: {application/json: {schema: {$ref: "#/components/schemas/LocalityReport"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/fleet:
    get:
      operationId: getFleet
      tags: [reports]
      summary: How full every host is, claims included
      responses:
        "200":
          description: The hosts, by zone and name
          content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/fleet/host:
    get:
      operationId: getHost
      tags: [reports]
      summary: One host in full
      parameters:
        - {name: name, in: query, required: true, schema: {$ref: "#/components/schemas/Name"}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The host, with at most 1000 servers and 1000 volumes
          content: {application/json: {schema: {$ref: "#/components/schemas/Host"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/source:
    get:
      operationId: getSource
      tags: [reports]
      summary: Where the hosts come from
      responses:
        "200":
          description: The kind of source
          content:
            application/json:
              schema: {type: object, required: [kind], properties: {kind: {type: string, enum: [inventory, openstack, kubernetes]}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/rollouts:
    post:
      operationId: startRollout
      tags: [rollouts]
      summary: Add, maintain, drain or restore hosts, or bring servers back to their data
      requestBody: {$ref: "#/components/requestBodies/RolloutSpec"}
      responses:
        "202": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listRollouts
      tags: [rollouts]
      summary: The open rollouts and the last that ended
      responses:
        "200":
          description: Newest first, without the hosts' events, hooks and moves
          content:
            application/json:
              schema:
                type: object
                required: [rollouts]
                properties:
                  rollouts: {type: array, items: {$ref: "#/components/schemas/Rollout"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/plan:
    post:
      operationId: planRollout
      tags: [rollouts]
      summary: What a rollout would do; changes nothing
      requestBody: {$ref: "#/components/requestBodies/RolloutSpec"}
      responses:
        "200":
          description: The plan
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/capacity:
    get:
      operationId: listCapacity
      tags: [planning]
      summary: How many more of each flavor fit, and the stranded room
      responses:
        "200":
          description: The table
          content: {application/json: {schema: {$ref: "#/components/schemas/CapacityTable"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: countCapacity
      tags: [planning]
      summary: How many more of a request fit; changes nothing
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CapacityRequest"}
            example: {request: {flavor: {name: large}}}
      responses:
        "200":
          description: The count
          content: {application/json: {schema: {$ref: "#/components/schemas/Capacity"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/headroom:
    post:
      operationId: checkHeadroom
      tags: [planning]
      summary: What losing hosts would do; changes nothing
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Loss"}
            example: {lose_any: host}
      responses:
        "200":
          description: The cases, whether or not the cloud survives
          content: {application/json: {schema: {$ref: "#/components/schemas/Headroom"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/rebalance/plan:
    post:
      operationId: planRebalance
      tags: [rollouts]
      summary: Few moves towards a goal; changes nothing
      description: A rollout with the action `rebalance` carries the moves out. On Kubernetes the answer is 400.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RebalanceRequest"}
            example: {goal: make_room, request: {flavor: {name: xlarge}, num_instances: 2}}
      responses:
        "200":
          description: The plan, whether or not it reaches the goal
          content: {application/json: {schema: {$ref: "#/components/schemas/RebalancePlan"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/{id}:
    get:
      operationId: getRollout
      tags: [rollouts]
      summary: One rollout
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/{id}/approve:
    post:
      operationId: approveRollout
      tags: [rollouts]
      summary: Let a rollout begin
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/{id}/pause:
    post:
      operationId: pauseRollout
      tags: [rollouts]
      summary: Let the hooks and moves under way finish, and begin nothing
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/{id}/resume:
    post:
      operationId: resumeRollout
      tags: [rollouts]
      summary: Go on with a paused or imported rollout
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/{id}/cancel:
    post:
      operationId: cancelRollout
      tags: [rollouts]
      summary: Begin no more hosts, and put back those that are draining
      parameters: [{$ref: "#/components/parameters/id"}]
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}
  /v1/rollouts/{id}/budget:
    put:
      operationId: setRolloutBudget
      tags: [rollouts]
      summary: Change the number of slots; none that is held is taken away
      parameters: [{$ref: "#/components/parameters/id"}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [budget]
              additionalProperties: false
              properties:
                budget: {type: integer, minimum: 1, maximum: 1000}
      responses:
        "200": {$ref: "#/components/responses/Rollout"}
        default: {$ref: "#/components/responses/Error"}

  /v1/attachments/operations:
    post:
      operationId: submitOperation
      tags: [attachments]
      summary: Queue an attach or a detach for a node that Nova does not manage
      parameters: [{$ref: "#/components/parameters/wait"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NodeOperation"}}}
      responses:
        "202": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listOperations
      tags: [attachments]
      summary: A page of operations, oldest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/marker"
        - {name: target, in: query, description: A node's name or a server's id, schema: {type: string}}
        - {name: volume_id, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/OperationState"}}
      responses:
        "200":
          description: At most 1000
          content:
            application/json:
              schema:
                type: object
                required: [operations]
                properties:
                  operations: {type: array, items: {$ref: "#/components/schemas/Operation"}}
                  next_marker: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/attachments/operations/{id}:
    get:
      operationId: getOperation
      tags: [attachments]
      summary: One operation; a project's members may see those on its servers
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Operation"}
        default: {$ref: "#/components/responses/Error"}
  /v1/attachments/queues:
    get:
      operationId: listQueues
      tags: [attachments]
      summary: The queues that have work
      responses:
        "200":
          description: The deepest first
          content:
            application/json:
              schema:
                type: object
                required: [queues]
                properties:
                  queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/attachments/nodes/{node}:
    get:
      operationId: listNodeVolumes
      tags: [attachments]
      summary: A node's volumes
      parameters:
        - {name: node, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
      responses:
        "200":
          description: Those that are attached, or on their way
          content:
            application/json:
              schema:
                type: object
                required: [volumes]
                properties:
                  volumes: {type: array, items: {$ref: "#/components/schemas/NodeVolume"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/store/export:
    get:
      operationId: exportStore
      tags: [service]
      summary: A backup of the store
      responses:
        "200":
          description: A header line, a line for each record, and a checksum line
          content: {application/x-ndjson: {}}
        default: {$ref: "#/components/responses/Error"}
  /v1/openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [service]
      summary: This file
      security: []
      responses:
        "200":
          description: OpenAPI 3.0
          content: {application/yaml: {}}
        default: {$ref: "#/components/responses/Error"}

tags:
  - {name: placement}
  - {name: reports}
  - {name: rollouts}
  - {name: attachments, description: Served only when the source is OpenStack}
  - {name: service}

components:
  securitySchemes:
    token: {type: apiKey, in: header, name: X-Auth-Token}
    bearer: {type: http, scheme: bearer}

  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    limit: {name: limit, in: query, description: A larger one is cut down to the page's most, schema: {type: integer, minimum: 1}}
    marker: {name: marker, in: query, description: The next_marker of the page before, schema: {type: string}}
    host: {name: host, in: query, schema: {$ref: "#/components/schemas/Name"}}
    project_id: {name: project_id, in: query, schema: {$ref: "#/components/schemas/Name"}}
    outcome: {name: outcome, in: query, description: "`placed`, or an error's code", schema: {type: string}}
    dry_run: {name: dry_run, in: query, schema: {type: boolean}}
    q:
      name: q
      in: query
      description: A decision's number, a chosen host, a project, or the start of a name or of a server's or request's id
      schema: {$ref: "#/components/schemas/Name"}
    sequence: {name: sequence, in: query, description: A decision's number, schema: {type: integer, format: int64, minimum: 1}}
    server_id: {name: server_id, in: query, schema: {$ref: "#/components/schemas/Name"}}
    server_name: {name: name, in: query, description: A server's or a pod's, schema: {$ref: "#/components/schemas/Name"}}
    request_id: {name: request_id, in: query, schema: {$ref: "#/components/schemas/Name"}}
    cause: {name: cause, in: query, description: As a summary names it, schema: {$ref: "#/components/schemas/Name"}}
    since: {name: since, in: query, description: "A time of RFC 3339, or how long ago", schema: {type: string}, example: 12h}
    until: {name: until, in: query, description: "A time of RFC 3339, or how long ago", schema: {type: string}, example: 7d}
    wait: {name: wait, in: query, description: How long to wait for the end; at most 60s, schema: {type: string}, example: 30s}

  requestBodies:
    RolloutSpec:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/RolloutSpec"}
          example: {action: maintain, hosts: [node01, node02], budget: 1, approved: true}

  responses:
    Error:
      description: |
        400 `bad_request`, 401 `unauthorized`, 403 `forbidden`, 404 `not_found`, 408 `request_timeout`, 409 `conflict`,
        413 `too_large`, 429 `queue_full`, 500 `internal`, 503 `unavailable`
      headers:
        Retry-After: {description: "Seconds, with 429 and 503", schema: {type: integer}}
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {$ref: "#/components/schemas/Error"}
    Decisions:
      description: At most 100, newest first
      content:
        application/json:
          schema:
            type: object
            required: [decisions]
            properties:
              decisions: {type: array, items: {$ref: "#/components/schemas/PastDecision"}}
              next_marker: {type: string}
              warnings: {$ref: "#/components/schemas/Names"}
    Rollout:
      description: The rollout
      content: {application/json: {schema: {$ref: "#/components/schemas/Rollout"}}}
    Operation:
      description: The operation
      content: {application/json: {schema: {$ref: "#/components/schemas/Operation"}}}

  schemas:
    ID: {type: string, pattern: "^[A-Za-z0-9._:-]{1,128}$"}
    Name: {type: string, maxLength: 255}
    Names: {type: array, items: {type: string}}
    Time: {type: string, format: date-time}
    Size: {type: integer, minimum: 0, maximum: 2147483647}
    Strings: {type: object, additionalProperties: {type: string}}
    Locality: {type: string, enum: [strict-local, best-effort, disabled]}
    Error:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [bad_request, unauthorized, forbidden, not_found, method_not_allowed, request_timeout, no_valid_host, conflict,
                 too_large, queue_full, internal, unavailable]
        message: {type: string}
        field: {type: string, description: The place in the request that is at fault, example: "volumes[1].id"}

    ScheduleRequest:
      type: object
      required: [flavor]
      additionalProperties: false
      properties: &requestFields
        flavor:
          type: object
          description: With no size at all, it is looked up by id or name
          additionalProperties: false
          properties:
            id: {$ref: "#/components/schemas/Name"}
            name: {$ref: "#/components/schemas/Name"}
            vcpus: {$ref: "#/components/schemas/Size"}
            memory_mb: {$ref: "#/components/schemas/Size"}
            root_gb: {$ref: "#/components/schemas/Size"}
            ephemeral_gb: {$ref: "#/components/schemas/Size"}
            swap_mb: {$ref: "#/components/schemas/Size"}
            extra_specs: {type: object, maxProperties: 512, additionalProperties: {type: string}}
        image:
          type: object
          description: With no properties, it is looked up
          additionalProperties: false
          properties:
            id: {$ref: "#/components/schemas/Name"}
            name: {$ref: "#/components/schemas/Name"}
            properties: {type: object, maxProperties: 512, additionalProperties: {type: string}}
        project_id: {$ref: "#/components/schemas/Name"}
        availability_zone: {$ref: "#/components/schemas/Name"}
        num_instances: {type: integer, minimum: 1, maximum: 1000, description: All or nothing}
        instance_ids:
          type: array
          description: Made up if absent. A repeat with the same ids takes nothing twice
          maxItems: 1000
          items: {$ref: "#/components/schemas/ID"}
        scheduler_hints:
          type: object
          maxProperties: 64
          additionalProperties:
            oneOf: [{type: string}, {type: array, maxItems: 1000, items: {type: string}}]
        volumes:
          type: array
          maxItems: 64
          items:
            type: object
            description: "`id` for one that exists, `size_gb` for a new one"
            additionalProperties: false
            properties:
              id: {$ref: "#/components/schemas/ID"}
              size_gb: {type: number, minimum: 0}
              volume_type: {$ref: "#/components/schemas/Name"}
              new_id: {$ref: "#/components/schemas/ID"}
              locality: {$ref: "#/components/schemas/Locality"}
        locality: {$ref: "#/components/schemas/Locality"}
        boot_from_volume: {type: boolean, description: The flavor's root disk is not needed}
        move: {type: boolean, description: The instances exist and need other hosts}
        hosts: {type: array, description: The only candidates, maxItems: 100000, items: {$ref: "#/components/schemas/Name"}}
        ignore_hosts: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/Name"}}
        dry_run: {type: boolean, description: Claim nothing}
        explain: {type: boolean, description: Add every host's verdict}
        verdicts: {type: boolean, description: "As `explain`, without reasons and shares"}
        focus:
          type: object
          description: Explain only the best hosts, the named ones, and the first that each filter removed
          additionalProperties: false
          properties:
            best: {type: integer, minimum: 0, maximum: 100}
            hosts: {type: array, maxItems: 100, items: {type: string}}
        shortlist: {type: boolean, description: "The caller makes the last choice, so the alternates are held too"}
        replace: {type: boolean, description: Decide anew for an instance that has a claim}
        labels: {type: object, description: Kept with each claim, maxProperties: 16, additionalProperties: {$ref: "#/components/schemas/Name"}}
    Decision:
      type: object
      required: [placements, filters]
      properties:
        placements: {$ref: "#/components/schemas/Placements"}
        filters: {$ref: "#/components/schemas/Funnel"}
        hosts: {$ref: "#/components/schemas/Verdicts"}
        warnings: {$ref: "#/components/schemas/Names"}
        delegated: {$ref: "#/components/schemas/Delegations"}
        strict: {type: boolean, description: A volume is hinted or strict-local}
        replayed: {type: boolean, description: Every placement had been made before}
    Refusal:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Error"}
        filters: {$ref: "#/components/schemas/Funnel"}
        hosts: {$ref: "#/components/schemas/Verdicts"}
        warnings: {$ref: "#/components/schemas/Names"}
    Placements:
      type: array
      items:
        type: object
        required: [instance_id, host, weight, alternates]
        properties:
          instance_id: {type: string}
          host: {type: string}
          weight: {type: number}
          weights: {$ref: "#/components/schemas/Shares"}
          local: {type: boolean, description: Present if the request has volumes}
          alternates: {$ref: "#/components/schemas/Names"}
          held: {$ref: "#/components/schemas/Names"}
          limits:
            type: object
            description: The host's capacities after reserve and ratio
            properties: {memory_mb: {type: integer, format: int64}, vcpu: {type: integer, format: int64}, disk_gb: {type: integer, format: int64}}
          pools: {type: array, items: {$ref: "#/components/schemas/PoolRoom"}}
    PoolRoom:
      type: object
      required: [volume, pool, size_gb]
      properties:
        volume: {type: integer, description: A position in the request's volumes}
        pool: {type: string}
        size_gb: {type: number}
        volume_id: {type: string}
        follows: {type: boolean, description: The room is for a volume that exists elsewhere}
        data_gb: {type: number, description: "In a claim, the data to be copied in"}
        created_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
    Shares: {type: object, description: Each weigher's share of the weight, additionalProperties: {type: number}}
    Funnel:
      type: array
      description: The filters in the order they ran, with the hosts that went in and came out
      items:
        type: object
        required: [name, in, out]
        properties: {name: {type: string}, in: {type: integer}, out: {type: integer}}
    Verdicts:
      type: array
      description: The hosts that passed, best first, and then the rest by name
      items:
        type: object
        required: [name, passed]
        properties:
          name: {type: string}
          passed: {type: boolean}
          rank: {type: integer, minimum: 1, description: "Only with `focus`"}
          weight: {type: number}
          weights: {$ref: "#/components/schemas/Shares"}
          rejected_by: {type: string}
          reason: {type: string}
    Delegations:
      type: array
      description: What bears on the request and only Nova can judge
      items:
        type: object
        required: [name, why]
        properties: {name: {type: string}, why: {type: string}}
    Claim:
      type: object
      required: [instance_id, host, fingerprint, weight, created_at]
      properties:
        instance_id: {type: string}
        host: {type: string}
        also_held: {$ref: "#/components/schemas/Names"}
        move: {type: boolean}
        from: {$ref: "#/components/schemas/Names"}
        project_id: {type: string}
        group_id: {type: string}
        resources: {type: object, description: By Placement's resource class, additionalProperties: {type: integer}}
        pools: {type: array, items: {$ref: "#/components/schemas/PoolRoom"}}
        labels: {$ref: "#/components/schemas/Strings"}
        allocation:
          type: object
          description: What is claimed in Placement, for a call on Nova's scheduler topic
          properties:
            resources:
              type: object
              description: By provider and resource class
              additionalProperties: {type: object, additionalProperties: {type: integer}}
            mappings: {type: object, additionalProperties: {$ref: "#/components/schemas/Names"}}
        topology:
          type: object
          description: The CPUs, pages and devices that are held on `host`
          properties:
            cells:
              type: array
              items:
                type: object
                properties:
                  id: {type: integer}
                  memory_mb: {type: integer}
                  page_size_kb: {type: integer}
                  shared_cpus: {type: integer}
                  pinned_cpus: {type: array, items: {type: integer}}
            devices:
              type: array
              items:
                type: object
                properties:
                  numa_node: {type: integer, description: "-1 if the host does not say"}
                  count: {type: integer}
                  tags: {$ref: "#/components/schemas/Strings"}
        volumes: {$ref: "#/components/schemas/Names"}
        image_properties: {$ref: "#/components/schemas/Names"}
        scheduler_hints:
          type: object
          description: The hints that a later move must obey. Kept only on an inventory
          additionalProperties: {$ref: "#/components/schemas/Names"}
        needs:
          type: object
          description: What else a later move must obey. Kept only on an inventory
          properties:
            zone: {type: string, description: The availability zone that was asked for}
            volume_locality: {type: object, additionalProperties: {$ref: "#/components/schemas/Locality"}}
            flavor: {type: string}
            extra_specs: {$ref: "#/components/schemas/Strings"}
            image: {type: string}
            disk_format: {type: string}
            image_properties: {$ref: "#/components/schemas/Strings"}
            locality: {type: string}
            too_large: {type: boolean, description: "The specs and properties are over 8 KiB, and were not kept"}
        expects:
          type: array
          description: The volumes that Nova will ask Cinder for, under one of `request_ids`
          items:
            type: object
            required: [volume, size_gb]
            properties:
              volume: {type: integer, description: As in `pools`}
              size_gb: {type: number}
              source_id: {type: string, description: Its image or snapshot}
              volume_type_id: {type: string}
              locality: {type: string}
              volume_id: {type: string, description: Set once Cinder has asked}
              host: {type: string, description: That of the pool which it got}
        request_ids: {$ref: "#/components/schemas/Names"}
        volume_move: {type: boolean, description: "`instance_id` is a volume's, and only pool space is held"}
        for_boot:
          type: object
          description: What the boot that expected this volume asks of its pool
          properties:
            server: {type: string}
            guessed: {type: boolean, description: The volume may be another server's}
            host: {type: string}
            strict: {type: boolean}
            pool: {type: string}
            group_disks: {$ref: "#/components/schemas/Names"}
        boot_fingerprint: {type: string, description: "Set on a provisional claim, which only the same boot may take over"}
        fingerprint: {type: string, description: Equal for requests that ask the same}
        weight: {type: number}
        local: {type: boolean}
        alternates: {$ref: "#/components/schemas/Names"}
        accepted: {type: boolean, description: The cloud has acknowledged the instance's id}
        created_at: {$ref: "#/components/schemas/Time"}
        expires_at: {$ref: "#/components/schemas/Time"}
        settled_at: {$ref: "#/components/schemas/Time"}
    ShimQuestion:
      type: object
      description: The request has one instance id, and Nova's candidates as its hosts
      required: [request]
      additionalProperties: false
      properties:
        request: {$ref: "#/components/schemas/ScheduleRequest"}
        batch: {type: boolean, description: More instances will be placed among the hosts that pass}
        random: {type: boolean, description: Nova draws among its best hosts}
        new_volumes: {type: boolean, description: Nova will have Cinder create volumes}
        volumes_to_create:
          type: array
          description: Those volumes. They count if Cinder has the plug-in
          items:
            type: object
            additionalProperties: false
            properties:
              size_gb: {type: integer, minimum: 0, nullable: true}
              volume_type: {type: string, maxLength: 255, nullable: true}
              image_id: {type: string, maxLength: 255, nullable: true}
              snapshot_id: {type: string, maxLength: 255, nullable: true}
        nova_choice: {type: string, maxLength: 255, description: "Set in shadow mode, where nothing is claimed"}
    ShimAnswer:
      type: object
      required: [passed, preferred]
      properties:
        passed: {$ref: "#/components/schemas/Names"}
        preferred: {$ref: "#/components/schemas/Names"}
        refusal: {type: string, description: Why none passed}
        warnings: {$ref: "#/components/schemas/Names"}
        shadow: {type: string, enum: [same, tie, different, refused, failed]}
    PoolQuestion:
      type: object
      description: A null field is an absent one. A text has at most 1,024 bytes
      required: [volume_id, operation, size_gb]
      additionalProperties: false
      properties:
        volume_id: {type: string}
        project_id: {type: string}
        operation: {type: string, enum: [create, extend, migrate, retype]}
        size_gb: {type: number, description: "The room that the operation takes: for `extend`, the growth"}
        extra_specs: {$ref: "#/components/schemas/Strings"}
        availability_zone: {type: string}
        pools: {type: array, maxItems: 100000, items: {type: string}, description: "Those that passed Cinder's filters, best first"}
        backend: {type: string, description: The only pool or backend on which the operation can end}
        tried: {type: array, maxItems: 100, items: {type: string}, description: The pools on which the volume has failed}
        attached_from: {type: string, description: The pool that a volume in use is to leave}
        local_to_instance: {type: string}
        admin: {type: boolean, description: The hint may name another project's server}
        global_request_id: {type: string}
        source_id: {type: string, description: "The image, snapshot or volume that it is made from"}
        volume_type_id: {type: string}
        name: {type: string, description: Set if Nova has named the volume after its server}
        remote_address: {type: string, description: Where the call to Cinder came from}
        shadow: {type: boolean, description: Nothing is held}
    PoolAnswer:
      type: object
      properties:
        pool: {type: string}
        refusal: {type: string, description: Why there is no pool}
        warnings: {$ref: "#/components/schemas/Names"}

    PastDecision:
      type: object
      required: [sequence, at, took_ms, outcome, request, placements, filters]
      properties:
        sequence: {type: integer, format: int64, description: "Ascends from 1, over all runs and replicas"}
        unsaved: {type: boolean, description: "The store has not confirmed the number yet, so it may change"}
        cause: {type: string, description: "The filter that refused, or the message without its ids and numbers"}
        matched: {type: string, description: The id of the server that the search found}
        shadow:
          type: object
          required: [outcome]
          properties:
            outcome: {type: string, enum: [same, tie, different, refused, failed]}
            nova_host: {type: string}
            cause: {type: string, description: The filter or weigher behind a difference}
            why: {type: string}
        request_id: {type: string}
        at: {$ref: "#/components/schemas/Time"}
        took_ms: {type: number}
        outcome: {type: string, description: "`placed`, or an error's code"}
        message: {type: string}
        request:
          type: object
          required: [vcpus, memory_mb, root_gb, num_instances]
          properties:
            name: {type: string, description: "The server's or pod's; a multi-create's are NAME-1 and up"}
            project_id: {type: string}
            flavor: {type: string}
            vcpus: {type: integer, format: int64}
            memory_mb: {type: integer, format: int64}
            root_gb: {type: integer, format: int64}
            availability_zone: {type: string}
            num_instances: {type: integer}
            instance_ids: {$ref: "#/components/schemas/Names"}
            scheduler_hints: {type: object, additionalProperties: {$ref: "#/components/schemas/Names"}}
            volumes: {type: array, items: {type: object, properties: {id: {type: string}, size_gb: {type: number}}}}
            labels: {$ref: "#/components/schemas/Strings"}
            move: {type: boolean}
            dry_run: {type: boolean}
            volume_operation:
              type: string
              description: A volume was placed. `instance_ids` has its id and its server's, and `hosts` are pools
        placements: {$ref: "#/components/schemas/Placements"}
        filters: {$ref: "#/components/schemas/Funnel"}
        hosts: {$ref: "#/components/schemas/Verdicts"}
        hosts_omitted: {type: integer}
        warnings: {$ref: "#/components/schemas/Names"}
        delegated: {$ref: "#/components/schemas/Delegations"}
        strict: {type: boolean}
        replayed: {type: boolean}
        servers: {type: object, description: From Nova's ids to the provisional ones, additionalProperties: {type: string}}
    Tallies:
      type: array
      items: {type: object, required: [name, count], properties: {name: {type: string}, count: {type: integer}}}
    Refusals:
      type: object
      required: [since, total, causes]
      properties:
        since: {$ref: "#/components/schemas/Time"}
        total: {type: integer}
        causes:
          type: array
          items:
            type: object
            required: [cause, outcome, count, servers, first, last, projects, flavors, latest]
            properties:
              cause: {type: string}
              outcome: {type: string}
              count: {type: integer, description: Requests}
              servers: {type: integer, description: The servers that they asked for}
              first: {$ref: "#/components/schemas/Time"}
              last: {$ref: "#/components/schemas/Time"}
              projects: {$ref: "#/components/schemas/Tallies"}
              flavors: {$ref: "#/components/schemas/Tallies"}
              latest:
                type: array
                items:
                  type: object
                  required: [sequence, at, why]
                  properties:
                    sequence: {type: integer, format: int64}
                    at: {$ref: "#/components/schemas/Time"}
                    request_id: {type: string}
                    server_id: {type: string}
                    name: {type: string}
                    project_id: {type: string}
                    why: {type: string}
        causes_omitted: {type: integer}
        warnings: {$ref: "#/components/schemas/Names"}
    OwnRefusal:
      type: object
      required: [at, outcome, reason]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        request_id: {type: string}
        server_id: {type: string}
        name: {type: string}
        move: {type: boolean}
        outcome: {type: string}
        reason: {type: string}
    OwnRefusals:
      type: object
      required: [refusals]
      properties:
        refusals: {type: array, items: {$ref: "#/components/schemas/OwnRefusal"}}
        judged_now: {$ref: "#/components/schemas/OwnRefusal"}
    ShadowSummary:
      type: object
      required: [since, compared, outcomes, causes, servers]
      properties:
        since: {$ref: "#/components/schemas/Time"}
        compared: {type: integer}
        outcomes: {type: object, additionalProperties: {type: integer}}
        causes: {$ref: "#/components/schemas/Tallies"}
        servers:
          type: array
          items:
            type: object
            required: [sequence, at, outcome, cause, why]
            properties:
              sequence: {type: integer, format: int64}
              at: {$ref: "#/components/schemas/Time"}
              request_id: {type: string}
              server_id: {type: string}
              name: {type: string}
              project_id: {type: string}
              outcome: {type: string, enum: [different, refused, failed]}
              cause: {type: string}
              why: {type: string}
              nova_host: {type: string}
              berth_host: {type: string}
        next_marker: {type: string}
        warnings: {$ref: "#/components/schemas/Names"}
    Explanation:
      type: object
      required: [decisions]
      properties:
        server:
          type: object
          required: [id, name, status]
          properties:
            id: {type: string}
            name: {type: string}
            status: {type: string}
            host: {type: string}
            fault: {type: string, description: Nova's message for a server in ERROR}
            failed_action: {type: string, description: "The server's latest action, if that failed"}
        decisions: {type: array, items: {$ref: "#/components/schemas/PastDecision"}}
        next_marker: {type: string, description: "For `/v1/decisions/{id}`"}
        judged_now: {$ref: "#/components/schemas/PastDecision"}
        warnings: {$ref: "#/components/schemas/Names"}
    LocalityReport:
      type: object
      required: [observed_at, summary, servers]
      properties:
        observed_at: {$ref: "#/components/schemas/Time"}
        next_marker: {type: string}
        summary:
          type: object
          required: [servers, servers_away, local_gb, away_gb, disabled_gb, shared_gb, unmapped_gb]
          properties:
            servers: {type: integer}
            servers_away: {type: integer}
            local_gb: {type: number}
            away_gb: {type: number}
            disabled_gb: {type: number, description: "Away, with the locality mode `disabled`. It is not in `away_gb`"}
            shared_gb: {type: number}
            unmapped_gb: {type: number}
        servers:
          type: array
          items:
            type: object
            required: [instance_id, host, away, away_gb, volumes]
            properties:
              instance_id: {type: string}
              name: {type: string}
              project_id: {type: string}
              host: {type: string}
              away: {type: boolean, description: "A volume is away whose locality mode is not `disabled`"}
              away_gb: {type: number}
              volumes:
                type: array
                items:
                  type: object
                  required: [size_gb, state]
                  properties:
                    id: {type: string}
                    size_gb: {type: number}
                    state: {type: string, enum: [local, away, shared, unmapped]}
                    pool: {type: string}
                    hosts: {$ref: "#/components/schemas/Names"}
                    locality_disabled: {type: boolean, description: "It is away, and its locality mode is `disabled`"}
                    on_attach:
                      type: object
                      description: "What `locality.on_attach: move` does about an attached volume that is away, and why"
                      required: [status, reason]
                      properties:
                        status:
                          type: string
                          enum: [queued, moving, busy, rollout, backoff, disabled, overridden, too-large, unmovable, no-pool, anti-affinity]
                        reason: {type: string}
    Amount:
      type: object
      description: How much is in use of what may be handed out
      required: [used, capacity]
      properties: {used: {type: number}, capacity: {type: number}}
    Percents:
      type: array
      description: Rounded down; null where the capacity is absent, unknown or infinite
      items: {type: integer, nullable: true, minimum: 0, maximum: 999}
    Fleet:
      type: object
      description: Entry i of zone, ram, cpu and pool describes names[i]. A host's pool is its fullest local one
      required: [totals, names, zones, zone, disabled, down, ram, cpu, pool]
      properties:
        totals:
          type: object
          required: [instances, memory_mb, vcpus, pool_gb]
          properties:
            instances: {type: integer}
            memory_mb: {$ref: "#/components/schemas/Amount"}
            vcpus: {$ref: "#/components/schemas/Amount"}
            pool_gb: {$ref: "#/components/schemas/Amount"}
        names: {$ref: "#/components/schemas/Names"}
        zones: {$ref: "#/components/schemas/Names"}
        zone: {type: array, description: Positions in zones, items: {type: integer}}
        disabled: {type: array, description: Positions in names, items: {type: integer}}
        down: {type: array, description: Positions in names, items: {type: integer}}
        ram: {$ref: "#/components/schemas/Percents"}
        cpu: {$ref: "#/components/schemas/Percents"}
        pool: {$ref: "#/components/schemas/Percents"}
    Host:
      type: object
      required: [name, zones, enabled, up, instances, aggregates, traits, memory_mb, vcpus, disk_gb, pools, servers, volumes, volume_count]
      properties:
        name: {type: string}
        zones: {$ref: "#/components/schemas/Names"}
        enabled: {type: boolean}
        up: {type: boolean}
        instances: {type: integer}
        aggregates: {$ref: "#/components/schemas/Names"}
        traits: {$ref: "#/components/schemas/Names"}
        memory_mb: {$ref: "#/components/schemas/Amount"}
        vcpus: {$ref: "#/components/schemas/Amount"}
        disk_gb: {$ref: "#/components/schemas/Amount"}
        pools:
          type: array
          items:
            type: object
            required: [name, thin, free]
            properties:
              name: {type: string}
              thin: {type: boolean}
              gb: {$ref: "#/components/schemas/Amount"}
              free: {type: string, description: "What the backend reports, in words", example: 420 GB}
              closed: {type: string, description: Why it takes no new volume}
        servers:
          type: array
          description: The first of its instances, in id order
          items:
            type: object
            required: [instance_id]
            properties:
              instance_id: {type: string}
              name: {type: string}
              away: {type: boolean, description: It is away from a volume}
        volumes:
          type: array
          description: The first of those that have a copy here, in id order
          items:
            type: object
            required: [id, size_gb, attached_to]
            properties:
              id: {type: string, description: Empty for a volume that exists only as room in a claim}
              name: {type: string}
              size_gb: {type: number}
              attached_to: {type: array, items: {type: string}}
        volume_count: {type: integer}
        volumes_error: {type: string, description: Why the volumes could not be listed}

    RolloutAction: {type: string, enum: [add, maintain, drain, restore, repair, rebalance]}
    RolloutState: {type: string, enum: [unapproved, running, paused, succeeded, failed, cancelled]}
    RolloutNames: {type: array, maxItems: 1000, items: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._:@-]{0,254}$"}}
    Step:
      type: string
      enum: [CheckingHost, CheckingConfig, AwaitingSlot, Draining, Posting, Resolving, Returning, Moving, AwaitingJoin, Joining,
             Succeeded, Failed, Cancelled]
    Choice: {type: string, enum: [stop, migrate, force, shutdown, accept-outage]}
    RolloutSpec:
      type: object
      required: [action]
      additionalProperties: false
      properties:
        action: {$ref: "#/components/schemas/RolloutAction"}
        hosts: {$ref: "#/components/schemas/RolloutNames"}
        sets: {type: object, description: Further hosts in named sets, additionalProperties: {$ref: "#/components/schemas/RolloutNames"}}
        budget: {type: integer, minimum: 1, maximum: 1000, default: 1, description: How many machines may be in hand at once}
        approved: {type: boolean, description: Begin at once}
        quorum: {type: object, description: Further quorum groups, additionalProperties: {$ref: "#/components/schemas/RolloutNames"}}
        quorum_labels: {type: array, description: Keys of pod labels, maxItems: 16, items: {type: string}}
        machines: {type: object, description: Hosts that share a slot, additionalProperties: {$ref: "#/components/schemas/RolloutNames"}}
        max_failures: {type: integer, minimum: 1, maximum: 1000, default: 1}
        slot_timeout: {type: string, default: 4h}
        sole_copy: {type: string, enum: [stop, migrate, shutdown, accept-outage], default: stop}
        unmovable: {type: string, enum: [stop, force, shutdown, accept-outage], default: stop}
        detached: {type: string, enum: [stop, migrate, accept-outage], default: accept-outage}
        choices:
          type: object
          description: For single servers and volumes, by id
          maxProperties: 1000
          additionalProperties: {$ref: "#/components/schemas/Choice"}
        moves_per_host: {type: integer, minimum: 1, maximum: 64, default: 1}
        join: {type: boolean, description: Run rollout.join_hook as well}
        servers:
          type: array
          maxItems: 1000
          description: All that a repair looks at. A pod is namespace/name
          items: {type: string, maxLength: 320, pattern: "^([A-Za-z0-9][A-Za-z0-9._:@-]{0,254}|[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*)$"}
        moves: {$ref: "#/components/schemas/PlannedMoves"}
    Rollout:
      type: object
      required: [id, action, state, budget, failures, max_failures, created_at, slots, hosts]
      properties:
        id: {type: string}
        action: {$ref: "#/components/schemas/RolloutAction"}
        state: {$ref: "#/components/schemas/RolloutState"}
        ending: {$ref: "#/components/schemas/RolloutState"}
        budget: {type: integer}
        failures: {type: integer}
        max_failures: {type: integer}
        created_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        follows: {type: boolean, description: "It is a repair that `locality.on_attach` began, and its `hosts` are volumes"}
        created_by: {type: string}
        approved_by: {type: string}
        cancelled_by: {type: string}
        paused_by: {type: string}
        resumed_by: {type: string}
        slots:
          type: array
          items:
            type: object
            required: [host, taken_at]
            properties: {host: {type: string}, node: {type: string}, taken_at: {$ref: "#/components/schemas/Time"}}
        hosts: {type: array, description: "In a repair or a rebalance, servers", items: {$ref: "#/components/schemas/RolloutHost"}}
    RolloutHost:
      type: object
      required: [name, step, since, event]
      properties:
        name: {type: string}
        machine: {type: string}
        set: {type: string}
        step: {$ref: "#/components/schemas/Step"}
        since: {$ref: "#/components/schemas/Time"}
        event: {type: string, description: "What it waits for, or else what last happened"}
        error: {type: string}
        events:
          type: array
          items:
            type: object
            required: [at, step, message]
            properties: {at: {$ref: "#/components/schemas/Time"}, step: {$ref: "#/components/schemas/Step"}, message: {type: string}}
        hooks:
          type: array
          items:
            type: object
            required: [host, action, attempts]
            properties:
              host: {type: string}
              action: {type: string}
              attempts: {type: integer}
              finished_at: {$ref: "#/components/schemas/Time"}
              error: {type: string}
              output: {type: string}
              provider_id: {type: string}
        moves: {$ref: "#/components/schemas/Moves"}
        left:
          type: array
          description: What stays on the machine, or depends on it, during the outage
          items:
            type: object
            required: [id, kind, choice, why]
            properties:
              id: {type: string}
              name: {type: string}
              project: {type: string}
              kind: {type: string, enum: [server, volume]}
              choice: {$ref: "#/components/schemas/Choice"}
              why: {type: string}
              setback: {type: string, description: The failure to move it}
        stopped:
          type: array
          description: The servers that Berth has stopped, and not started again
          items:
            type: object
            required: [id]
            properties: {id: {type: string}, name: {type: string}, project: {type: string}}
    Moves:
      type: array
      items:
        type: object
        description: Of a server to a host or, with `volume`, of that volume to a pool
        required: [server, from, to, copy_gb]
        properties:
          server: {type: string}
          volume: {type: string}
          name: {type: string, description: Of what moves}
          project: {type: string}
          from: {type: string}
          to: {type: string}
          copy_gb: {type: number}
          homes: {$ref: "#/components/schemas/Names"}
          left_to_nova: {$ref: "#/components/schemas/Names"}
          unpinned: {type: boolean, description: Nova chooses the host}
          relaxed: {type: boolean, description: The server's locality counts as best-effort}
          group: {type: string, description: The affinity group that moves together}
          pending: {type: boolean}
          error: {type: string}
    Remarks:
      type: array
      items:
        type: object
        required: [host, message]
        properties:
          host: {type: string}
          message: {type: string}
          id: {type: string, description: The server or volume in question}
          remedies: {type: array, description: "The choices that would help, the gentlest first", items: {$ref: "#/components/schemas/Choice"}}
    Plan:
      type: object
      required: [action, budget, waves, copy_gb, fits, problems, warnings]
      properties:
        action: {$ref: "#/components/schemas/RolloutAction"}
        budget: {type: integer}
        waves:
          type: array
          items:
            type: object
            required: [hosts, moves, returns]
            properties:
              hosts: {$ref: "#/components/schemas/Names"}
              moves: {$ref: "#/components/schemas/Moves"}
              returns: {$ref: "#/components/schemas/Moves"}
        copy_gb: {type: number}
        fits: {type: boolean, description: Every server and volume that is to move has a place}
        problems: {$ref: "#/components/schemas/Remarks"}
        warnings: {$ref: "#/components/schemas/Remarks"}

    RebalanceGoal: {type: string, enum: [make_room, consolidate, spread, groups]}
    CapacityRequest:
      type: object
      required: [request]
      additionalProperties: false
      properties:
        request:
          type: object
          description: A ScheduleRequest, counted singly. With volumes it may lack a flavor; they are then strict-local unless it says otherwise
          additionalProperties: false
          properties: *requestFields
    Room:
      type: object
      description: After allocation ratios
      required: [vcpus, memory_mb, disk_gb]
      properties: &roomFields {vcpus: {type: integer}, memory_mb: {type: integer}, disk_gb: {type: integer}}
    Capacity:
      type: object
      required: [fits, exact, zones, limited_by, limits, left_over]
      properties: &capacityFields
        fits: {type: integer}
        exact: {type: boolean, description: "Placing that many succeeds, and one more fails"}
        zones: {type: object, additionalProperties: {type: integer}}
        limited_by: {type: string, description: The filter of the first limit}
        limits:
          type: array
          description: Each filter, and the hosts on which it refuses the next instance
          items:
            type: object
            required: [filter, hosts, fits, example]
            properties:
              filter: {type: string}
              runs_out: {type: string, description: Absent for hosts that do not suit the request at all}
              hosts: {type: integer}
              fits: {type: integer}
              example: {type: string}
        fits_local: {type: integer, description: The count if all volumes must be on the host}
        left_over: {$ref: "#/components/schemas/Room"}
        delegated: {$ref: "#/components/schemas/Delegations"}
        warnings: {$ref: "#/components/schemas/Names"}
    CapacityTable:
      type: object
      required: [flavors, free, stranded_hosts, pools]
      properties:
        flavors:
          type: array
          maxItems: 1000
          items:
            type: object
            required: [id, name, size, fits, exact, zones, limited_by, limits, left_over]
            properties:
              <<: *capacityFields
              id: {type: string}
              name: {type: string}
              size: {$ref: "#/components/schemas/Room"}
        free: {$ref: "#/components/schemas/Room"}
        stranded: {$ref: "#/components/schemas/Room"}
        stranded_hosts:
          type: array
          maxItems: 20
          items:
            type: object
            required: [host]
            properties: {<<: *roomFields, host: {type: string}}
        pools:
          type: object
          required: [room_gb, largest_volume_gb]
          properties: {room_gb: {type: number}, largest_volume_gb: {type: number}}
        warnings: {$ref: "#/components/schemas/Names"}
    Loss:
      type: object
      description: One of the two
      additionalProperties: false
      properties:
        lose: {type: array, maxItems: 100000, items: {$ref: "#/components/schemas/Name"}, description: Hosts that fail together}
        lose_any: {type: string, maxLength: 255, description: "`host`, `zone`, or a key of aggregates' metadata"}
    Evacuees:
      type: array
      items:
        type: object
        required: [instance_id, from]
        properties: {instance_id: {type: string}, name: {type: string}, from: {type: string}, to: {type: string}, reason: {type: string}}
    Headroom:
      type: object
      required: [survives, exact, cases, total_cases, failing_cases]
      properties:
        survives: {type: boolean}
        exact: {type: boolean}
        cases:
          type: array
          description: The worst first. Their lists have at most 20,000 entries of each kind in all
          maxItems: 1000
          items:
            type: object
            required: [lost, survives, exact, counts, placed, stranded, unsized, data_lost, volumes]
            properties:
              name: {type: string, description: The failure domain}
              lost: {$ref: "#/components/schemas/Names"}
              survives: {type: boolean, description: "No server is stranded, and no volume lost"}
              exact: {type: boolean, description: "All servers were judged by all rules, and no placement strands fewer"}
              needs_named_hosts: {type: boolean, description: The scheduler's own choices would strand more}
              counts:
                type: object
                properties: {placed: {type: integer}, stranded: {type: integer}, unsized: {type: integer}, data_lost: {type: integer}}
              placed: {$ref: "#/components/schemas/Evacuees"}
              stranded: {$ref: "#/components/schemas/Evacuees"}
              unsized: {$ref: "#/components/schemas/Names"}
              data_lost: {$ref: "#/components/schemas/Names"}
              volumes:
                type: array
                description: Those of data_lost
                items:
                  type: object
                  required: [id, size_gb, servers]
                  properties:
                    id: {type: string}
                    size_gb: {type: number}
                    project_id: {type: string}
                    servers: {$ref: "#/components/schemas/Names"}
        total_cases: {type: integer}
        failing_cases: {type: integer}
        delegated: {$ref: "#/components/schemas/Delegations"}
        warnings: {$ref: "#/components/schemas/Names"}
    RebalanceRequest:
      type: object
      required: [goal]
      additionalProperties: false
      properties:
        goal: {$ref: "#/components/schemas/RebalanceGoal"}
        request: {$ref: "#/components/schemas/ScheduleRequest"}
        hosts: {type: array, description: "For `consolidate`: those to empty", maxItems: 1000, items: {type: string}}
        tolerance_percent: {type: number, description: For `spread`; 10 if absent, minimum: 0, maximum: 100}
        soft: {type: boolean, description: "For `groups`: mend soft policies too"}
        ignore_hosts: {type: array, description: No server leaves or goes to these, maxItems: 1000, items: {type: string}}
        availability_zone: {type: string, description: Servers move only in this zone}
        max_moves: {type: integer, minimum: 1, maximum: 1000, default: 100}
    PlannedMoves:
      type: array
      description: The moves of a rebalance, in order. A rollout ignores `name` and `copy_gb`
      maxItems: 1000
      items:
        type: object
        required: [instance_id, from, to]
        additionalProperties: false
        properties:
          instance_id: {type: string}
          name: {type: string}
          from: {type: string}
          to: {type: string}
          copy_gb: {type: number, description: Memory and local disks}
    RebalanceSummary:
      type: object
      required: [hosts_in_use, fullest_percent, gap_percent, broken_groups, away_gb]
      properties:
        hosts_in_use: {type: integer}
        fullest_percent: {type: number}
        gap_percent: {type: number, description: The widest gap in load between two hosts of one zone}
        broken_groups: {type: integer}
        away_gb: {type: number, description: Data that is on another host than its server}
        fits: {type: integer, description: "For `make_room`: how many of the request's instances could be placed"}
    HostUse:
      type: object
      required: [servers, vcpus, memory_mb, load_percent]
      properties:
        servers: {type: integer}
        vcpus: {type: integer}
        memory_mb: {type: integer}
        load_percent: {type: number, description: "The share in use of vCPUs or of memory, whichever is larger"}
    RebalancePlan:
      type: object
      required: [goal, moves, reached, copy_gb, before, after, hosts, warnings]
      properties:
        goal: {$ref: "#/components/schemas/RebalanceGoal"}
        moves: {$ref: "#/components/schemas/PlannedMoves"}
        reached: {type: boolean, description: The goal holds after the moves}
        reason: {type: string, description: Why it does not}
        copy_gb: {type: number}
        before: {$ref: "#/components/schemas/RebalanceSummary"}
        after: {$ref: "#/components/schemas/RebalanceSummary"}
        hosts:
          type: array
          description: Those that a move leaves or goes to
          items:
            type: object
            required: [name, before, after]
            properties:
              name: {type: string}
              before: {$ref: "#/components/schemas/HostUse"}
              after: {$ref: "#/components/schemas/HostUse"}
        warnings: {type: array, items: {type: string}}

    OperationState: {type: string, enum: [queued, running, succeeded, failed]}
    Target:
      type: object
      required: [kind, name]
      properties: {kind: {type: string, enum: [server, node]}, name: {type: string}}
    NodeOperation:
      type: object
      required: [node, action, volume_id]
      additionalProperties: false
      properties:
        node: {$ref: "#/components/schemas/ID"}
        action: {type: string, enum: [attach, detach]}
        volume_id: {type: string, format: uuid}
        mode: {type: string, enum: [rw, ro], description: For an attach; rw if absent}
        connector: {type: object, description: Describes the node to Cinder; at most 8 KiB, additionalProperties: true}
    Operation:
      type: object
      required: [id, target, action, volume_id, state, user_id, project_id, created_at]
      properties:
        id: {type: string}
        target: {$ref: "#/components/schemas/Target"}
        action: {type: string, enum: [attach, detach]}
        volume_id: {type: string}
        state: {$ref: "#/components/schemas/OperationState"}
        user_id: {type: string}
        project_id: {type: string}
        request_id: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/Time"}
        finished_at: {$ref: "#/components/schemas/Time"}
        batch_size: {type: integer}
        saved: {type: string, enum: [repeat, undone, already], description: Why it needed no execution of its own}
        attachment_id: {type: string}
        device: {type: string}
        error:
          type: object
          required: [status, code, message]
          properties: {status: {type: integer}, code: {type: string}, message: {type: string}}
    Queue:
      type: object
      required: [target, depth, limit, running]
      properties:
        target: {$ref: "#/components/schemas/Target"}
        depth: {type: integer, description: Operations that wait}
        limit: {type: integer}
        running: {type: integer, description: Operations in the current batch}
        waiting_since: {$ref: "#/components/schemas/Time"}
    NodeVolume:
      type: object
      required: [volume_id, phase, mode]
      properties:
        volume_id: {type: string}
        phase: {type: string, enum: [creating, connecting, completing, attached, disconnecting, releasing]}
        mode: {type: string, enum: [rw, ro]}
        attachment_id: {type: string}
        device: {type: string}
