(** An accepted demand holds. *)

From Coq Require Import Arith Lia List.
From Lane Require Import Arithmetic Classes Kernels Graph Runs.

Section Soundness.
  Context `{arithmetic}.
  Variables (g : graph) (class_of : id -> class).
  Hypothesis checked : solution g class_of.

  Section TwoRuns.
    Variables (promise : class) (one other : target).
    Hypothesis kernels_agree : forall k input a b,
      satisfies (kernel_class k) promise -> one k input a -> other k input b -> a = b.

    Let promised n := satisfies (class_of n) promise.

    Lemma inputs_are_promised n m : promised n -> In m (inputs g n) -> promised m.
    Proof.
      intros is_promised read. exact (satisfies_trans _ _ _ (joins_what_it_reads _ _ checked n m read) is_promised).
    Qed.

    (** The weaker fields of a loop are free to differ. *)
    Definition same_carries l (a b : carries) :=
      forall n seed step, node_at g n = Recurrence l seed step -> promised n -> a n = b n.

    Definition in_step (a b : state) := forall l,
      match a l, b l with
      | None, None => True
      | Some (tick, now), Some (tick', now') => tick = tick' /\ same_carries l now now'
      | _, _ => False
      end.

    Lemma entering_in_step a b l tick now now' :
      in_step a b -> same_carries l now now' -> in_step (enter a l tick now) (enter b l tick now').
    Proof.
      intros outside inside any. unfold enter. destruct (Nat.eqb_spec any l) as [->|]; [easy | apply outside].
    Qed.

    (** Proves that an input of the promised node [n] is promised, given what [n] is. *)
    Ltac input_of n what := apply (inputs_are_promised n); [assumption | unfold inputs; rewrite what; simpl; tauto].

    Definition value_agrees a n value :=
      forall b value', in_step a b -> promised n -> gives g other b n value' -> value = value'.

    Definition loop_agrees a l tick now final :=
      forall b now' final', in_step a b -> same_carries l now now' -> promised (until g l) ->
        ends g other b l tick now' final' -> same_carries l final final'.

    (** By induction over one run, taking the other apart at each step. The runs of a loop stay in step
        because [until:] is an input of every field, and so is promised if any field is. *)
    Lemma two_runs_agree : forall a n value, gives g one a n value -> value_agrees a n value.
    Proof.
      apply (gives_mutual g one value_agrees loop_agrees); unfold value_agrees, loop_agrees.
      - intros a n value what b value' _ _ run. destruct run; congruence.
      - intros a n meaning arguments values result what _ IH computed b value' together is_promised run.
        destruct run as [|b n meaning' arguments' values' result' what' given computed'| | | | |]; try congruence.
        rewrite what in what'. injection what' as <- <-.
        enough (map values arguments = map values' arguments) by congruence.
        apply map_ext_in. intros m is_argument. apply (IH m is_argument b); auto. input_of n what.
      - intros a n k x key count xs ks result what _ IHx _ IHkey reduced b value' together is_promised run.
        destruct run as [| |b n k' x' key' count' xs' ks' result' what' given_x given_key reduced'| | | |];
          try congruence.
        rewrite what in what'. injection what' as <- <- <- <-.
        rewrite <- (IHx b xs'), <- (IHkey b ks') in reduced'; auto; try input_of n what.
        refine (kernels_agree _ _ _ _ (satisfies_trans _ _ _ _ is_promised) reduced reduced').
        generalize (joins_its_own _ _ checked n). unfold own_class. now rewrite what.
      - intros a n demanded operand value what _ IH b value' together is_promised run.
        destruct run; try congruence. apply (IH st); [easy | input_of n what | congruence].
      - intros a n l tick now what under_way b value' together _ run.
        destruct run as [| | | |b n l' tick' now' what' under_way'| |]; try congruence.
        replace l' with l in * by congruence.
        specialize (together l). rewrite under_way, under_way' in together. now destruct together as [-> _].
      - intros a n l seed step tick now what under_way b value' together is_promised run.
        specialize (together l). rewrite under_way in together.
        destruct run as [| | | | |b n l' ? ? ? ? what' in_b|b n l' ? ? ? ? what' in_b]; try congruence;
          replace l' with l in * by congruence; rewrite in_b in together; [|easy].
        now apply (proj2 together n seed step).
      - intros a n l seed step first final what not_begun _ IHseeds _ IHticks b value' together is_promised run.
        pose proof (together l) as both_outside. rewrite not_begun in both_outside.
        destruct run as [| | | | |b n l' ? ? ? ? what' in_b|b n l' ? ? first' final' what' in_b seeds ticks];
          try congruence; replace l' with l in * by congruence; rewrite in_b in both_outside; [easy|].
        refine (IHticks b first' final' together _ _ ticks n seed step what is_promised); [|input_of n what].
        intros m its_seed its_step field field_is_promised.
        apply (IHseeds m _ _ field b); [easy | input_of m field | exact (seeds m _ _ field)].
      - intros a l now b now' final' _ same _ run. inversion run; subst; [easy | lia].
      - intros a l tick now next test final in_time _ IHsteps _ IHtest stopped _ IHrest.
        intros b now' final' together same test_is_promised run.
        destruct run as [|b l tick now' next' test' final' _ steps tested stopped' rest]; [lia|].
        assert (same_next : same_carries l next next').
        { intros m seed step field field_is_promised.
          apply (IHsteps m _ _ field (enter b l tick now'));
            [now apply entering_in_step | input_of m field | exact (steps m _ _ field)]. }
        rewrite <- (IHtest _ test' (entering_in_step _ _ _ _ _ _ together same_next)) in stopped', rest; auto.
        destruct (stops test).
        + now rewrite stopped, stopped'.
        + apply (IHrest eq_refl b next'); auto.
    Qed.
  End TwoRuns.

  Theorem replay_values_ignore_the_schedule n a b :
    satisfies (class_of n) Replay ->
    gives g any_schedule outside_loops n a -> gives g any_schedule outside_loops n b -> a = b.
  Proof.
    intros is_pinned one other.
    refine (two_runs_agree Replay _ _ _ _ _ _ one outside_loops _ (fun _ => I) is_pinned other).
    intros k input ? ? pinned [s ->] [t ->]. now apply pinned_kernels_ignore_the_schedule.
  Qed.

  Theorem exact_values_equal_the_oracle n a b :
    class_of n = Exact ->
    gives g any_schedule outside_loops n a -> gives g the_oracle outside_loops n b -> a = b.
  Proof.
    intros is_exact one other.
    refine (two_runs_agree Exact _ _ _ _ _ _ one outside_loops _ (fun _ => I) _ other); [|now rewrite is_exact].
    intros k input ? ? exact [s ->] ->. now apply exact_kernels_equal_the_oracle.
  Qed.

  Theorem an_accepted_demand_holds n demanded operand a b :
    accepted g class_of -> node_at g n = Demand demanded operand -> gives g any_schedule outside_loops n a ->
    match demanded with
    | Exact => gives g the_oracle outside_loops n b -> a = b
    | Replay => gives g any_schedule outside_loops n b -> a = b
    | Approx => True
    end.
  Proof.
    intros is_accepted what run. specialize (is_accepted _ _ _ what). destruct demanded; [| |easy].
    - apply exact_values_equal_the_oracle; [now destruct (class_of n) | easy].
    - now apply replay_values_ignore_the_schedule.
  Qed.
End Soundness.
