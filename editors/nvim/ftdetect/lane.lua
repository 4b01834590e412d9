vim.filetype.add({ extension = { lane = 'lane', laneplan = 'laneplan' } })
