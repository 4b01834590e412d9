-- The latest run or verification: its progress, its outcome, and whether the program has changed since it began.
local generated = require('lane.generated')
local M = {}

--- A quicker run would only make the window flicker.
local QUIET_MS = 300
local STALE = '%#DiagnosticWarn#Stale: the program has changed since this run.'

local failures = vim.api.nvim_create_namespace('lane.failures')
local latest
local watched = {}

local function is_stale(run)
  return vim.iter(run.sources):any(function(source)
    return run.edited[vim.uri_to_fname(source.uri)]
  end)
end

--- Writes the run's title, or that it is stale, above each window that shows its outcome.
local function label(run)
  local title = ('%s of %s'):format(run.is_verify and 'Verification' or 'Result', run.entry):gsub('%%', '%%%%')
  for _, window in ipairs(vim.fn.win_findbuf(run.shown)) do
    vim.wo[window][0].winbar = is_stale(run) and STALE or title
  end
end

local function note_edit(file)
  local run = latest
  if not run or run.edited[file] then
    return
  end
  run.edited[file] = true
  -- Windows may not change during an edit.
  vim.schedule(function()
    if run == latest and run.shown and is_stale(run) then
      vim.diagnostic.reset(failures)
      label(run)
    end
  end)
end

--- Follows the edits of a buffer that the server reads. Unloading it counts, since that drops what was not saved.
function M.watch(buffer)
  local function on_change()
    note_edit(vim.api.nvim_buf_get_name(buffer))
  end
  watched[buffer] = watched[buffer]
    or vim.api.nvim_buf_attach(buffer, false, {
      on_lines = on_change,
      on_reload = on_change,
      on_detach = function()
        watched[buffer] = nil
        on_change()
      end,
    })
end

--- Marks the failing place and, if that is in an import, the call that leads there.
local function mark(run, failure)
  local in_own_file = vim.iter(failure.locations):find(function(location)
    return location.uri == run.argument.uri
  end)
  for index, location in ipairs(failure.locations) do
    if index == 1 or location == in_own_file then
      local place = vim.lsp.util.locations_to_items({ location }, run.client.offset_encoding)[1]
      vim.diagnostic.set(failures, vim.uri_to_bufnr(location.uri), {
        {
          lnum = place.lnum - 1,
          col = place.col - 1,
          end_lnum = place.end_lnum - 1,
          end_col = place.end_col - 1,
          message = 'The run failed: ' .. failure.reason,
          source = 'lane run',
        },
      })
    end
  end
end

local function ask(run, choices)
  local prompt = ('`%s` is missing or takes arguments. Which function instead?'):format(run.entry)
  vim.ui.select(choices, { prompt = prompt }, function(entry)
    if entry then
      M.start(run.client, run.buffer, run.command, vim.tbl_extend('force', run.argument, { entry = entry }))
    end
  end)
end

local function finish(run, err, answer)
  if run ~= latest or not run.request then
    return
  end
  run.request = nil
  -- An older `lane` sends only the message and the text.
  local details = answer or type(err.data) == 'table' and err.data or {}
  run.entry = details.entry or run.entry
  run.sources = details.sources or run.sources
  if answer then
    run.shown = generated.show(answer.uri)
    require('lane.plots').draw(run.shown, answer.plots)
  else
    run.shown = generated.say(err.message)
    -- After an edit the places may have moved.
    if details.locations and not is_stale(run) then
      mark(run, details)
    end
  end
  label(run)
  if details.choices and #details.choices > 0 then
    ask(run, details.choices)
  end
end

--- Stops the run that is under way, and gives whether there was one.
local function stop()
  local request = latest and latest.request
  if request then
    latest.request = nil
    latest.client:cancel_request(request)
  end
  return request ~= nil
end

function M.cancel()
  if stop() then
    generated.say('The run was cancelled.')
  end
end

--- Starting a run cancels the one before it, so an older result never replaces a newer.
function M.start(client, buffer, command, argument)
  stop()
  vim.diagnostic.reset(failures)
  local run = {
    client = client,
    buffer = buffer,
    command = command,
    argument = argument,
    is_verify = command == 'lane.verify',
    entry = argument.entry or vim.fs.basename(vim.uri_to_fname(argument.uri)),
    sources = { { uri = argument.uri } },
    edited = {},
  }
  latest = run
  local params = { command = command, arguments = { vim.tbl_extend('force', argument, { show = false }) } }
  local _, request = client:request('workspace/executeCommand', params, function(err, answer)
    finish(run, err, answer)
  end, buffer)
  run.request = request
  vim.defer_fn(function()
    if run.request then
      generated.say(('%s %s…\n:LaneCancel stops it.'):format(run.is_verify and 'Verifying' or 'Running', run.entry))
    end
  end, QUIET_MS)
end

--- Handles the command of a lens, and of `:LaneRun` and `:LaneVerify`.
function M.execute(command, context)
  M.start(vim.lsp.get_client_by_id(context.client_id), context.bufnr, command.command, command.arguments[1])
end

return M
