# A merge patch for Argo CD's ConfigMap. It teaches Argo CD the health of both kinds of smart policy.
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  resource.customizations.health.smartprop.io_SmartPropagationPolicy: &health |
    -- A reason that is not listed is Degraded.
    local healthOf = {
      Placed = "Healthy",
      Recommended = "Healthy",
      Finished = "Healthy",
      -- A later wave, or the final prune, ends these. Any other answer would keep it from running.
      WorkloadNotFound = "Healthy",
      UnknownKind = "Healthy",
      HeldByOtherPolicy = "Healthy",
      Conflict = "Healthy",
      Suspended = "Suspended",
      Moving = "Progressing",
      Rebalancing = "Progressing",
      Queued = "Progressing",
      WaitingForTurn = "Progressing",
      WaitingForNodes = "Progressing",
      WaitingForKarmada = "Progressing",
    }
    local severity = {Healthy = 0, Suspended = 1, Progressing = 2, Degraded = 3}

    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, limited = conditions.Ready, conditions.Degraded
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for smartprop to plan this policy."}
    end

    local health, reason = "Healthy", ready.reason
    local function consider(candidate)
      local its = healthOf[candidate] or "Degraded"
      if severity[its] > severity[health] then
        health, reason = its, candidate
      end
    end
    if ready.status ~= "True" then
      consider(ready.reason)
      -- Ready gives one reason, behind which another workload may be worse off.
      for _, workload in ipairs(status.workloads or {}) do
        consider(workload.reason)
      end
    end

    local message = reason .. ": " .. ready.message
    if limited ~= nil and limited.status == "True" then
      message = message .. " " .. limited.reason .. ": " .. limited.message
    end
    return {status = health, message = message}
  resource.customizations.health.smartprop.io_ClusterSmartPropagationPolicy: *health
